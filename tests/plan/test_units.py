import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsworkbench.errors import InputError
from fsworkbench.plan import units
from fsworkbench.plan.target import Limit, parse_limit, parse_virtual


@pytest.mark.parametrize(
    ("text", "size"),
    [(4096, 4096), ("4k", 4096), ("4 KiB", 4096), ("4kB", 4000), ("1.5G", 1_610_612_736), (" 2 mb ", 2_000_000)],
)
def test_sizes_are_read_as_people_type_them(text, size):
    assert units.parse_size(text) == size


def test_a_size_can_be_relative_to_memory_or_free_space():
    room = units.Room(ram_bytes=1000, free_bytes=400)
    assert [units.parse_size(text, room) for text in ("2x ram", "50% free", "2× RAM")] == [2000, 200, 2000]


@pytest.mark.parametrize("text", ["", "M", "-4K", "4 parsecs", "1e9", "nan", True])
def test_what_is_no_size_is_refused(text):
    with pytest.raises(InputError, match="is not a size"):
        units.parse_size(text)


@given(st.integers(0, 2**50))
def test_a_spelled_size_reads_back_the_same(size):
    assert units.parse_size(units.spell_size(size)) == size


def test_shares_and_durations_have_several_spellings():
    assert {units.parse_share(text) for text in ("80%", 80, 0.8, "80 %")} == {0.8}
    assert {units.parse_duration(text) for text in ("90s", "1.5 min", 90)} == {90}
    with pytest.raises(InputError, match="1% or 100%"):
        units.parse_share(1)


def test_rounding_never_turns_a_little_into_none_or_most_into_all():
    shown = [units.format_share(share) for share in (0, 0.00001, 0.007, 0.26, 0.99999, 1)]
    assert shown == ["0%", "<0.1%", "0.7%", "26%", ">99.9%", "100%"]


def test_sizes_are_shown_in_binary_and_speeds_in_decimal():
    assert (units.format_size(48 << 20), units.format_rate(150e6)) == ("48 MiB", "150 MB/s")
    assert units.format_rate(999.9e6) == "1 GB/s"


@pytest.mark.parametrize("text", ["hdd", "HDD", "300iops,150MB/s", "150 MB/s, 300 IOPS"])
def test_hdd_means_300_iops_and_150_megabytes(text):
    assert parse_limit(text) == Limit(iops=300, bytes_per_s=150_000_000)


@pytest.mark.parametrize(("disks", "limit"), [("0x1G", ""), ("4x", ""), ("1x2", ""), ("99x1G", ""), ("1G", "ssd")])
def test_virtual_disks_that_make_no_sense_are_refused(disks, limit):
    with pytest.raises(InputError):
        parse_virtual(disks, limit)
