"""Forms for the two targets that are not disks."""

from pathlib import Path

from fsworkbench.errors import Refusal
from fsworkbench.plan.target import DEFAULT_SCRATCH, Directory, Virtual, parse_folder, parse_virtual
from fsworkbench.preflight.needs import for_target
from fsworkbench.tui.dialogs.form import Entry, Form


def _require_usable(target: Directory | Virtual) -> None:
    if problem := next(for_target(target), None):
        raise Refusal(problem)


def virtual_form() -> Form[Virtual]:
    entries = [
        Entry(
            "disks", "How many, and how large, such as 4x2G. They take only the space that is written.", default="1x2G"
        ),
        Entry("limit", "hdd is 300 IOPS and 150 MB/s. Or none, or the like of 500iops,200MB/s.", default="hdd"),
        Entry("scratch", "The folder for their files.", default=str(DEFAULT_SCRATCH)),
    ]

    def accept(texts: dict[str, str]) -> Virtual:
        disks, limit, scratch = (texts[entry.key] or entry.default for entry in entries)
        _require_usable(target := parse_virtual(disks, limit, parse_folder(scratch)))
        return target

    return Form("Virtual disks: files on loop devices. Nothing is erased.", entries, accept)


def directory_form() -> Form[Directory]:
    here = Path.cwd()
    default = str(DEFAULT_SCRATCH if next(for_target(Directory(path=here)), None) else here)

    def accept(texts: dict[str, str]) -> Directory:
        _require_usable(target := Directory(path=parse_folder(texts["path"] or default)))
        return target

    entry = Entry("path", "The work happens in a new folder there, which is removed afterwards.", default=default)
    return Form("A directory on a mounted filesystem. Nothing is erased.", [entry], accept)
