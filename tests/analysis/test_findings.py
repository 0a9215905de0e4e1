import pytest

from fsworkbench.analysis.bins import fragment_bars
from fsworkbench.analysis.sections import sections
from fsworkbench.plan.benchmarks import Blocks
from fsworkbench.record.events import Histogram
from fsworkbench.record.state import Result


def reads(step_id, state, speeds, warnings=(), **params):
    step = Blocks(task="bench", **params)
    common = {"layout": "ext4", "step": step_id, "task": "bench", "title": step.title, "histograms": {}}
    return [
        Result(
            step_id=step_id,
            state=state,
            params=step.model_dump(),
            metrics={"read_bytes_per_s": speed},
            warnings=warnings,
            **common,
        )
        for speed in speeds
    ]


@pytest.mark.parametrize(
    ("aged", "warnings", "finding"),
    [
        ([48, 50, 52], [], "Aged reads are 50% slower than fresh (46 to 54%)."),
        ([60, 90, 99], [], "Aged reads show no clear difference from fresh."),
        ([50], [], "Aged reads came out 50% slower than fresh, in too few repeats to be sure."),
        ([900, 901, 902], ["cached"], "Aged reads cannot be compared with fresh: the cache did the work."),
    ],
)
def test_a_finding_claims_only_what_the_repeats_support(aged, warnings, finding):
    (section,) = sections(reads(0, "fresh", [96, 100, 104]) + reads(1, "aged", aged, warnings))
    assert section.findings == [finding]


@pytest.mark.parametrize("other", [{"block": "4K"}, {"size": "1G"}, {"cache": "warm"}, {"engine": "builtin"}])
def test_different_work_is_never_compared(other):
    found = sections(reads(0, "fresh", [100] * 3) + reads(1, "aged", [50] * 3, **other))
    assert not any(section.findings for section in found)


def test_a_narrow_histogram_keeps_whole_files_apart_and_loses_nothing():
    histogram = Histogram(lower=[1, 2, 4, 8, 16], values=[50, 1, 2, 3, 4])
    assert fragment_bars(histogram, 3) == [("1", 50), ("2", 1), ("4+", 9)]
