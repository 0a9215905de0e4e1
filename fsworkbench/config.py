"""Where an operator's own things are kept: runs, and settings, themes and presets."""

import os
import pwd
from pathlib import Path


def own_folder(usual: Path, under_home: str) -> Path:
    """sudo can keep the caller's HOME. Root neither reads from nor writes to another user's folder."""
    folder = usual.resolve()
    if os.geteuid() == 0 and any(one.exists() and one.stat().st_uid for one in (folder, *folder.parents)):
        return Path(pwd.getpwuid(0).pw_dir, under_home, "fsworkbench")
    return folder


def data_folder() -> Path:
    import platformdirs

    return own_folder(platformdirs.user_data_path("fsworkbench"), ".local/share")


def config_folder() -> Path:
    import platformdirs

    return own_folder(platformdirs.user_config_path("fsworkbench"), ".config")


def own_files(kind: str) -> dict[str, Path]:
    """The TOML files in one of its folders, by their names in lower case."""
    try:
        found = sorted((config_folder() / kind).iterdir())
    except OSError:
        return {}
    return {path.stem.lower(): path for path in found if path.suffix.lower() == ".toml" and path.name[0] != "."}
