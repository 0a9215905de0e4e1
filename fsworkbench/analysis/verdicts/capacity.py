"""Whether the storage holds as much as it claims."""

from collections.abc import Iterator

from fsworkbench.analysis.runs import Run
from fsworkbench.analysis.series import Series
from fsworkbench.analysis.table import Column, Section, metric
from fsworkbench.analysis.verdicts.judgement import Judgement, doubts_of
from fsworkbench.plan.units import format_share, format_size
from fsworkbench.record.events import DIRECTORY, Metrics, Verdict

_ABOUT = "Capacity check"
_NEARLY_ALL = 0.85
_FAKE = 0.05  # A loss of less than this is damage, and not a lie about the size.
_UNCONFIRMED = ("cached", "unverified", "host-cached")


def judge(run: Run, series: list[Series]) -> Iterator[Judgement]:
    yield from (_judgement(one) for one in series if one.task == "capacity")
    for step in run.state.steps:
        if step.info.task == "capacity" and step.status == "failed" and not step.measured:
            answer = "The check broke off, so do not trust this storage."
            yield Judgement(
                Verdict(about=_ABOUT, outcome="bad", answer=answer, causes=["errors"], evidence=[step.reason])
            )


def _fault(name: str, counts: Metrics) -> tuple[str, str]:
    good, checked, claimed = (counts[f"{key}_bytes"] for key in ("good", "checked", "claimed"))
    if good > (1 - _FAKE) * checked:
        return "corrupt", f"On {name}, {format_size(checked - good)} came back changed. Do not trust it."
    how = "writes over its own start" if counts["misplaced_bytes"] > counts["corrupt_bytes"] else "loses the rest"
    holds = format_size(good * (claimed / checked if checked < _NEARLY_ALL * claimed else 1))
    return "fake", f"The capacity of {name} is fake: it claims {format_size(claimed)}, holds about {holds}, and {how}."


def _judgement(one: Series) -> Judgement:
    result = one.first
    faults = [
        _fault(name, counts) for name, counts in result.disks.items() if counts["good_bytes"] < counts["checked_bytes"]
    ]
    share = result.metrics["checked_bytes"] / result.metrics["claimed_bytes"]
    is_part, is_unconfirmed = share < _NEARLY_ALL, bool(set(_UNCONFIRMED) & set(one.warnings))
    kept = f"All {one.text('checked_bytes')} came back as written."
    doubts = [f"Only {format_share(share)} of the space was checked, and a fake can hide in the rest."] * is_part
    doubts += ["In a directory, only free space is checked."] * (one.label == DIRECTORY)
    verdict = Verdict(
        about=_ABOUT,
        outcome="bad" if faults else "unsure" if is_part or is_unconfirmed else "good",
        answer=" ".join(text for _, text in faults)
        or "The capacity is real. " * (not is_part and not is_unconfirmed) + kept,
        causes=list(dict.fromkeys(cause for cause, _ in faults)),
        evidence=[f"It wrote at {one.text('write_bytes_per_s')}, and read at {one.text('read_bytes_per_s')}."],
        doubts=doubts * (not faults) + doubts_of([one], but=("short-stroked", "limited")),
    )
    titles = {"Claims": "claimed", "Checked": "checked", "Good": "good", "Misplaced": "misplaced", "Corrupt": "corrupt"}
    columns = [Column("Disk", lambda row: row.params["disk"], is_label=True)]
    columns += [metric(title, f"{name}_bytes") for title, name in titles.items()]
    return Judgement(verdict, [Section("", [one.of_disk(name) for name in result.disks], columns)])
