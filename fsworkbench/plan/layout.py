"""The model of a layout: a volume and a filesystem, with their options."""

from typing import Annotated, Literal

from pydantic import Field

from fsworkbench.plan.codec import Codec
from fsworkbench.plan.fields import Count, Model, Text, Word

Raid = Literal["linear", "raid0", "raid1", "raid1c3", "raid1c4", "raid10", "raid5", "raid6", "dup"]
VOLUME_KEYS = ("raid", "disks")


class Layout(Model):
    name: Text = Field("", description="What results call it. By default, what it is made of.")
    filesystem: Annotated[str, Word] = Field("ext4", description="ext4, xfs or btrfs.")
    volume: Annotated[Literal["single", "native"], Word] = Field(
        "single", description="One disk, or the filesystem's own way of joining several."
    )
    raid: Annotated[Raid | None, Word] = Field(None, description="How a native volume holds data. By default, linear.")
    metadata_raid: Annotated[Raid | None, Word] = Field(
        None, description="How Btrfs holds its metadata. By default, as safely as the data."
    )
    disks: Count | None = Field(
        None, ge=1, le=256, description="How many of the target's disks to use. By default 1 for single, else all."
    )
    compression: Codec = Field("none", description="A codec for everything written, such as zstd:3.")
    mkfs_options: Text = Field("", description="More arguments for mkfs, such as -m 0.")
    mount_options: Text = Field("", description="As for mount -o, such as noatime,nodiscard.")

    def members(self, available: int) -> int:
        return self.disks or (1 if self.volume == "single" else available)
