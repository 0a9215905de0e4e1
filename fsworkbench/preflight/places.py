"""Where steps will run: each layout of the plan on the target's disks, or the one directory."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fsworkbench.errors import InputError, Refusal
from fsworkbench.host.facts import free_bytes
from fsworkbench.host.mounts import mount_of
from fsworkbench.layouts import actions, registry
from fsworkbench.layouts.filesystem import Filesystem, Shape
from fsworkbench.plan.codec import REFERENCE
from fsworkbench.plan.fields import spell
from fsworkbench.plan.layout import Layout
from fsworkbench.plan.target import Directory
from fsworkbench.plan.units import counted

DIRECTORY = "directory"


@dataclass(frozen=True)
class Place:
    """A directory has no `layout`, and its usable space is what is free there."""

    label: str
    filesystem: Filesystem
    shape: Shape
    layout: Layout | None = None
    members: int = 0


def directory_place(target: Directory) -> Place:
    if not os.path.isdir(target.path):
        cause = "is not a folder" if os.path.exists(target.path) else "does not exist, or cannot be reached"
        raise Refusal(f"{target.path} {cause}. Name a folder on the filesystem that you want to measure.")
    return Place(DIRECTORY, registry.mounted(mount_of(target.path).filesystem), Shape(free_bytes(target.path)))


def place_of(layout: Layout, disk_bytes: Sequence[int]) -> Place:
    """Raises InputError for a layout that cannot exist on these disks."""
    filesystem, members = registry.buildable(layout.filesystem), layout.members(len(disk_bytes))
    if layout.volume == "single" and (layout.raid or members > 1):
        raise InputError('a single volume is one disk with no RAID. For more, set volume = "native".')
    if members > len(disk_bytes):
        raise InputError(f"it needs {members} disks, and the target has {len(disk_bytes)}.")
    if layout.compression != REFERENCE and not filesystem.has_codec(layout.compression):
        raise InputError(f"{filesystem.name} has no codec {layout.compression}.")
    shape = filesystem.shape(layout, disk_bytes[:members])
    return Place(label_of(layout, members), filesystem, shape, layout, members)


def label_of(layout: Layout, members: int) -> str:
    words = [layout.filesystem]
    words += [layout.raid or "linear", f"({counted(members, 'disk')})"] if layout.volume == "native" else []
    return layout.name or " ".join(words + [layout.compression] * (layout.compression != REFERENCE))


def layout_places(layouts: list[Layout], disk_bytes: Sequence[int]) -> tuple[list[Place], list[str]]:
    """The places, and a notice for each combination that was dropped. A mistake in the options is never dropped."""
    places, dropped = [], []
    for layout in layouts:
        label = label_of(layout, layout.members(len(disk_bytes)))
        try:
            actions.mkfs_command(layout.model_copy(update={"raid": None}), ("disk",), "")
            actions.mount_options(layout.model_copy(update={"compression": REFERENCE}))
        except InputError as error:
            raise InputError(f"layout {label}: {error}") from None
        try:
            places.append(place_of(layout, disk_bytes))
        except InputError as error:
            dropped.append(f"{label} cannot be built: {error}")
    if not places:
        raise InputError(" ".join(dict.fromkeys(dropped[:3])))
    return _told_apart(places), [f"{reason} It is left out." for reason in dict.fromkeys(dropped)]


def _told_apart(places: list[Place]) -> list[Place]:
    """Layouts that share a label get the values in which they differ, and failing that a number."""
    groups: dict[str, list[Layout | None]] = {}
    for place in places:
        groups.setdefault(place.label, []).append(place.layout)
    differing = {
        label: [key for key in Layout.model_fields if len({getattr(layout, key) for layout in group}) > 1]
        for label, group in groups.items()
    }
    seen: Counter[str] = Counter()
    renamed = []
    for place in places:
        values = [spell(Layout.model_fields[key], getattr(place.layout, key)) for key in differing[place.label]]
        label = " ".join(filter(None, [place.label, *values]))
        seen[label] += 1
        renamed.append(replace(place, label=label if seen[label] == 1 else f"{label} #{seen[label]}"))
    return renamed
