"""Adds files and free extents up into the figures and histograms of a scan, in memory that does not grow."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from fsworkbench.fragmentation.extents import Pending, Unmapped
from fsworkbench.fragmentation.walk import Visit
from fsworkbench.record.events import Histogram, Metrics, Survey

FRAGMENT_BINS = [2**power for power in range(11)]
FREE_BINS = [0, *(2**power for power in range(13, 31))]
_DOUBTS = {"unmapped_files": "fragments-unknown", "pending_files": "pending", "unreadable_entries": "unreadable"}

# From an open file to its fragments, and its bytes in them. Raises Pending or Unmapped.
CountFragments = Callable[[int], tuple[int, int]]


@dataclass
class FileTally:
    counts: Counter[str] = field(default_factory=Counter)
    files_by_bin: Counter[int] = field(default_factory=Counter)
    bytes_by_bin: Counter[int] = field(default_factory=Counter)
    max_fragments: int = 0

    def add(self, visit: Visit, count_fragments: CountFragments, block_bytes: int) -> int:
        """Returns the file's fragments, or 0 if they are not known."""
        counts = self.counts
        if visit.fd is None or visit.status is None:
            counts["unreadable_entries"] += 1
            return 0
        counts["files"] += 1
        counts["file_bytes"] += visit.status.st_size
        try:
            fragments, mapped_bytes = count_fragments(visit.fd)
        except (Pending, Unmapped) as unknown:
            counts["pending_files" if isinstance(unknown, Pending) else "unmapped_files"] += 1
            return 0
        if fragments:
            counts["fragments"] += fragments
            counts["breaks"] += fragments - 1
            counts["joints"] += max(fragments, -(-mapped_bytes // block_bytes)) - 1
            slot = min(fragments.bit_length(), len(FRAGMENT_BINS)) - 1
            self.files_by_bin[slot] += 1
            self.bytes_by_bin[slot] += mapped_bytes
            self.max_fragments = max(self.max_fragments, fragments)
        return fragments

    def include(self, other: "FileTally") -> None:
        self.counts.update(other.counts)
        self.files_by_bin.update(other.files_by_bin)
        self.bytes_by_bin.update(other.bytes_by_bin)
        self.max_fragments = max(self.max_fragments, other.max_fragments)

    def survey(self) -> Survey:
        counts = self.counts
        metrics: Metrics = {name: counts[name] for name in ("files", "file_bytes", *_DOUBTS)}
        warnings = [warning for name, warning in _DOUBTS.items() if counts[name]]
        if warnings and not counts["fragments"]:
            return Survey(metrics=metrics, histograms={}, warnings=warnings)
        metrics["fragments"] = counts["fragments"]
        metrics["fragmented_files"] = self.files_by_bin.total() - self.files_by_bin[0]
        metrics["max_fragments"] = self.max_fragments
        if placed_bytes := self.bytes_by_bin.total():
            metrics["fragmented_bytes_share"] = (placed_bytes - self.bytes_by_bin[0]) / placed_bytes
            metrics["layout_score"] = 1 - counts["breaks"] / max(counts["joints"], 1)
        histograms = {
            "files_by_fragments": _histogram(FRAGMENT_BINS, self.files_by_bin),
            "bytes_by_fragments": _histogram(FRAGMENT_BINS, self.bytes_by_bin),
        }
        return Survey(metrics=metrics, histograms=histograms, warnings=warnings)


def survey_free_space(lengths: Iterable[int]) -> Survey:
    extents: Counter[int] = Counter()
    free: Counter[int] = Counter()
    largest = 0
    for length in lengths:
        slot = _free_slot(length)
        extents[slot] += 1
        free[slot] += length
        largest = max(largest, length)
    return Survey(
        metrics={"free_bytes": free.total(), "free_extents": extents.total(), "largest_free_bytes": largest},
        histograms={
            "free_extents_by_size": _histogram(FREE_BINS, extents),
            "free_bytes_by_size": _histogram(FREE_BINS, free),
        },
    )


def survey_free_counts(counts: Counter[int], free_bytes: int) -> Survey:
    """Where sizes are known only to a power of two, so is nothing that would have to add them up."""
    extents: Counter[int] = Counter()
    for length, count in counts.items():
        extents[_free_slot(length)] += count
    return Survey(
        metrics={"free_bytes": free_bytes, "free_extents": extents.total()},
        histograms={"free_extents_by_size": _histogram(FREE_BINS, extents)},
    )


def _free_slot(length: int) -> int:
    return min(max(length.bit_length() - 13, 0), len(FREE_BINS) - 1)


def combine(files: Survey, free: Survey, estimate: bool = False) -> Survey:
    return Survey(
        estimate=estimate,
        metrics=files.metrics | free.metrics,
        histograms=files.histograms | free.histograms,
        warnings=files.warnings + free.warnings,
    )


def _histogram(lower: list[int], values: Counter[int]) -> Histogram:
    return Histogram(lower=list(lower), values=[values[slot] for slot in range(len(lower))])
