"""Aging profiles: the sizes, folder depths and ages that the live files are steered towards."""

from functools import cache

from fsworkbench.errors import InputError, suggest
from fsworkbench.plan.fields import Model, Size, validate
from fsworkbench.plan.toml_file import read_toml
from fsworkbench.shipped import shipped


class Profile(Model):
    """Each distribution is a list of (value, weight)."""

    also_named: list[str]
    sizes: list[tuple[Size, float]]
    depths: list[tuple[int, float]]
    ages: list[tuple[float, float]]


@cache
def _profiles() -> dict[str, Profile]:
    profiles: dict[str, Profile] = {}
    for path in sorted((shipped("presets") / "profiles").glob("*.toml")):
        profile = validate(Profile, read_toml(path), path.name)
        profiles |= dict.fromkeys([path.stem, *profile.also_named], profile)
    return profiles


def load_profile(name: str) -> Profile:
    if name not in _profiles():
        raise InputError(f"there is no profile '{name}'. {suggest(name, _profiles())}")
    return _profiles()[name]
