"""What results call a layout."""

from collections import Counter

from fsworkbench.layouts import registry
from fsworkbench.plan.codec import REFERENCE
from fsworkbench.plan.fields import spell
from fsworkbench.plan.layout import Layout
from fsworkbench.plan.units import counted

_SPEAK_FOR_THEMSELVES = ("chunk", "tune", "properties", "mkfs_options", "mount_options", "steps")
_IN_THE_LABEL = ("name", "filesystem", "volume", "raid", "disks", "compression")


def volume_title(layout: Layout) -> str:
    """Empty for one disk."""
    if volume := registry.VOLUMES.get(layout.volume):
        return f"{volume.title} {volume.raid_title(layout)}"
    return registry.mounted(layout.filesystem).raid_title(layout) if layout.volume == "native" else ""


def label_of(layout: Layout, members: int) -> str:
    words = [layout.filesystem, *["on"] * (layout.volume in registry.VOLUMES)]
    words += [volume_title(layout), f"({counted(members, 'disk')})"] * (layout.volume != "single")
    return layout.name or " ".join(words + [layout.compression] * (layout.compression != REFERENCE))


def told_apart(labelled: list[tuple[str, Layout]]) -> list[str]:
    """Layouts that share a label get the values in which they differ, and failing that a number."""
    groups: dict[str, list[Layout]] = {}
    for label, layout in labelled:
        groups.setdefault(label, []).append(layout)
    differing = {label: _differing(group) for label, group in groups.items()}
    seen: Counter[str] = Counter()
    labels = []
    for shared, layout in labelled:
        label = " ".join(filter(None, [shared, *(_words(layout, key) for key in differing[shared])]))
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label} #{seen[label]}")
    return labels


def _differing(group: list[Layout]) -> list[str]:
    keys = [key for key in Layout.model_fields if key != "suits" and (group[0].name or key not in _IN_THE_LABEL)]
    return [key for key in keys if len({_words(layout, key) for layout in group}) > 1]


def _words(layout: Layout, key: str) -> str:
    value = spell(Layout.model_fields[key], getattr(layout, key))
    return value if not value or key in (*_SPEAK_FOR_THEMSELVES, "filesystem", "volume", "raid") else f"{key}={value}"
