"""Finds the presets and themes that come with the program."""

from pathlib import Path


def shipped(name: str) -> Path:
    """A wheel holds the folder inside the package; a checkout holds it beside the package."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
