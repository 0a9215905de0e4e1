"""Makes a step mean the same from anywhere: its paths are whole, and its workload and profile files are inside it."""

import os
from pathlib import Path

from fsworkbench.plan import profiles
from fsworkbench.plan.fields import Table
from fsworkbench.plan.tasks.bench.base import is_workload_file, workload_word
from fsworkbench.plan.toml_file import read_toml


def anchored(table: Table, folder: Path) -> Table:
    """Relative paths start from `folder`."""

    def whole(path: object) -> object:
        if isinstance(path, list):
            return list(map(whole, path))
        given = isinstance(path, str) and path.strip() and path.isprintable()
        return os.path.realpath(folder / os.path.expanduser(str(path).strip())) if given else path

    def new_names(key: str) -> list[str]:
        names = value if isinstance(value := table.get(key), list) else [value]
        words = [name.strip() for name in names if isinstance(name, str) and name.strip() and name.isprintable()]
        return [name for name in words if name.lower() not in known]

    if not isinstance(known := table.get("definitions", {}), dict):
        return table
    workloads = filter(is_workload_file, map(workload_word, new_names("workload")))
    read = {name.lower(): read_toml(Path(str(whole(name)))) for name in workloads}
    for name in filter(profiles.is_path, new_names("profile")):
        read[name.lower()] = profiles.read_profile(name, Path(str(whole(name))))
    paths = {"source": whole(table["source"])} if "source" in table else {}
    return table | paths | ({"definitions": known | read} if read else {})
