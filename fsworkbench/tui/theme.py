"""The colours, from a file in `themes/`. They serve both Textual's widgets and our own drawing."""

from functools import cache

from textual.theme import Theme

from fsworkbench.analysis.look import Look
from fsworkbench.plan.fields import Model, validate
from fsworkbench.plan.toml_file import read_toml
from fsworkbench.shipped import shipped

NAME = "dark"


class Colors(Model):
    background: str
    surface: str
    panel: str
    foreground: str
    muted: str
    primary: str
    accent: str
    success: str
    warning: str
    error: str


class _ThemeFile(Model):
    series: list[str]
    colors: Colors


@cache
def _file() -> _ThemeFile:
    path = shipped("themes") / f"{NAME}.toml"
    return validate(_ThemeFile, read_toml(path), path.name)


def colors() -> Colors:
    return _file().colors


def series_color(index: int) -> str:
    return _file().series[index % len(_file().series)]


def report_look() -> Look:
    palette = colors()
    tones = f"bold {palette.accent}", palette.primary, palette.muted, palette.warning, palette.error
    return Look(
        *tones,
        palette.success,
        tuple(_file().series),
        "/ narrows it, and a shows all.",
        "c does that.",
        "d shows every figure.",
    )


def textual_theme() -> Theme:
    palette = colors()
    variables = {
        "muted": palette.muted,
        "block-cursor-foreground": palette.background,
        "footer-background": palette.panel,
    }
    return Theme(name=NAME, variables=variables, **palette.model_dump(exclude={"muted"}))
