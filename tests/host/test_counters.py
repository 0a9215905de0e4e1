"""A disk's stat file, with the fields and widths of the kernel's iostats.rst."""

from fsworkbench.host import sysfs
from fsworkbench.host.counters import DiskCounters


def readings(folder, monkeypatch, sectors):
    monkeypatch.setattr(sysfs, "folder_of", lambda number: folder)
    counters = DiskCounters([0])
    for count in sectors:
        (folder / "stat").write_text(f"1 0 8 3 5 0 {count} 7 0 9 10 0 0 0 0 0 0\n")
        yield counters.read()[folder.name].write_bytes // 512


def test_sectors_go_on_rising_past_the_2_tib_at_which_a_32_bit_kernel_starts_again(tmp_path, monkeypatch):
    written = range(2**32 - 8, 3 * 2**32, 2**30)
    assert list(readings(tmp_path, monkeypatch, [count % 2**32 for count in written])) == list(written)


def test_wide_counts_and_those_of_a_disk_that_came_back_are_taken_as_they_are(tmp_path, monkeypatch):
    shown = [1000, 8, 2**33, 2**40]
    assert list(readings(tmp_path, monkeypatch, shown)) == shown
