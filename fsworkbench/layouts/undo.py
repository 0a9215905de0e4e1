"""How each action is taken back. An undo finds its object by what only this run has, and does nothing if it is gone."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from fsworkbench.errors import WorkbenchError
from fsworkbench.host import commands, disks, locks, sysfs, throttle
from fsworkbench.host.consent import require_free
from fsworkbench.host.mounts import mount_at
from fsworkbench.host.processes import folder_users
from fsworkbench.host.removal import remove_tree
from fsworkbench.host.signatures import read_signatures
from fsworkbench.layouts import registry
from fsworkbench.plan.fields import Model

_PATIENCE_S = 3


class RemoveFolder(Model):
    """The folder's name holds the run's id."""

    kind: Literal["remove-folder"] = "remove-folder"
    path: Path

    def __str__(self) -> str:
        return f"remove {self.path}"

    def perform(self) -> None:
        if not self.path.is_symlink() and self.path.exists() and self.path.stat().st_uid == os.geteuid():
            remove_tree(self.path)


class DetachLoop(Model):
    kind: Literal["detach-loop"] = "detach-loop"
    backing_file: Path

    def __str__(self) -> str:
        return f"detach the loop device on {self.backing_file}"

    def perform(self) -> None:
        for loop in self._loops():
            require_free(disks.examine(sysfs.node(loop)))
            commands.run("losetup", "--detach", sysfs.node(loop))
        deadline = time.monotonic() + _PATIENCE_S
        while loops := self._loops():  # While anyone has it open, the kernel only notes the wish.
            if time.monotonic() > deadline:
                raise WorkbenchError(f"{loops[0].name} is still open, so it could not be detached.")
            time.sleep(0.05)

    def _loops(self) -> list[Path]:
        names = (str(self.backing_file), f"{self.backing_file} (deleted)")
        return [loop for loop, file in sysfs.loop_files().items() if file in names]


class RemoveCgroup(Model):
    kind: Literal["remove-cgroup"] = "remove-cgroup"
    path: Path
    disable_controller: bool

    def __str__(self) -> str:
        return f"remove the cgroup {self.path}"

    def perform(self) -> None:
        if not self.path.exists():
            return
        self.path.rmdir()
        others = any(self.path.parent.glob("fsworkbench-*"))
        if self.disable_controller and not others:
            with suppress(OSError):  # The kernel refuses if another group has come to rely on it.
                throttle.set_enabled(self.path.parent, False)


class Wipe(Model):
    """Takes a filesystem of ours off its disks, which are found by path or by id, and recognised by its UUID."""

    kind: Literal["wipe"] = "wipe"
    filesystem: str
    uuid: str
    paths: tuple[str, ...]
    ids: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"wipe the {self.filesystem} with UUID {self.uuid}"

    def perform(self) -> None:
        known = disks.Inventory().ids()
        nodes = [sysfs.node(one) for one, id in known.items() if id in self.ids or sysfs.node(one) in self.paths]
        ours = [node for node in nodes if self._is_ours(node)]
        for node in ours:
            require_free(disks.examine(node))
        for node in ours:
            disk = disks.examine(node)
            locks.claim(disk.folder, "that is being cleaned up")
            require_free(disk)
            if any(signature.uuid == self.uuid for signature in disk.signatures):
                commands.run("wipefs", "--all", node)
            for argv in registry.mounted(self.filesystem).forget(node):
                commands.run(*argv, ok=(0, 1))
            if self._is_ours(node):
                raise WorkbenchError(f"{node} still holds the {self.filesystem} after it was wiped.")

    def _is_ours(self, node: str) -> bool:
        return any(signature.uuid == self.uuid for signature in read_signatures(node))


class Unmount(Model):
    kind: Literal["unmount"] = "unmount"
    point: Path
    uuid: str

    def __str__(self) -> str:
        return f"unmount {self.point}"

    def perform(self) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while mount := mount_at(self.point):
            found = read_signatures(mount.source) if sysfs.device_number(mount.source) else []
            if not any(signature.uuid == self.uuid for signature in found):
                raise WorkbenchError(f"{mount.source} is mounted at {self.point}, and is not ours. Unmount it.")
            try:
                commands.run("umount", str(self.point))
            except commands.CommandError as error:
                if time.monotonic() > deadline:
                    users = ", ".join(folder_users(self.point))
                    cause = f"it is in use by {users}. End that, or leave the folder." if users else str(error)
                    raise WorkbenchError(f"{self.point} cannot be unmounted: {cause}") from None
                time.sleep(0.2)


Undo = Annotated[RemoveFolder | DetachLoop | RemoveCgroup | Wipe | Unmount, Field(discriminator="kind")]
