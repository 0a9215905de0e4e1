"""Failing, rebuilding and scrubbing on md."""

from pathlib import Path

from fsworkbench.host import sysfs
from fsworkbench.layouts.stack import Argv
from fsworkbench.layouts.upkeep import Chore, Keeper


class MdKeeper(Keeper):
    follows_data = False
    look_every_s = 0.1

    @property
    def _array(self) -> str:
        return self.stack.devices[0]

    def _read(self, name: str) -> str:
        return sysfs.read(Path("/sys/block", Path(self._array).resolve().name, "md", name))

    def let_go(self) -> list[Argv]:
        return [("mdadm", self._array, "--fail", self.member), ("mdadm", self._array, "--remove", self.member)]

    def start(self, chore: Chore) -> list[Argv]:
        array = self._array
        return [("mdadm", array, "--add", self.member) if chore == "rebuild" else ("mdadm", "--action=check", array)]

    def is_working(self) -> bool:
        """Between the adding of a disk and the start of its rebuild, it reads "recover" already."""
        return self._read("sync_action") not in ("idle", "frozen", "")

    def share_done(self, chore: Chore) -> float | None:
        done, _, total = self._read("sync_completed").partition(" / ")
        return int(done) / int(total) if total else None

    def scrub_errors(self) -> int:
        return int(self._read("mismatch_cnt"))

    def is_whole(self) -> bool:
        return self._read("degraded") == "0"
