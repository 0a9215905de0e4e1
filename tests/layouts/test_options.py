import pytest

from fsworkbench.errors import InputError
from fsworkbench.layouts.options import split_mkfs_options, split_mount_options
from fsworkbench.layouts.registry import FILESYSTEMS


@pytest.mark.parametrize(
    ("filesystem", "text"), [("btrfs", "--label= /dev/other"), ("btrfs", "--nodesize= other"), ("ext4", "-E -L")]
)
def test_a_flag_without_its_value_does_not_take_the_next_word(filesystem, text):
    with pytest.raises(InputError, match="needs a value"):
        split_mkfs_options(text, FILESYSTEMS[filesystem].mkfs_flags)


def test_a_label_and_a_negative_number_can_look_like_flags():
    assert split_mkfs_options("-L -E -b -4096", FILESYSTEMS["ext4"].mkfs_flags) == ("-L", "-E", "-b", "-4096")


@pytest.mark.parametrize("text", ["NOATIME,Commit=60", "-o noatime -o commit=60", "noatime, commit = 60,"])
def test_mount_options_are_read_as_people_type_them(text):
    assert split_mount_options(text) == ("noatime", "commit=60")


def test_a_name_in_a_mount_option_keeps_its_case():
    assert split_mount_options("usrjquota=Quota.User") == ("usrjquota=Quota.User",)
