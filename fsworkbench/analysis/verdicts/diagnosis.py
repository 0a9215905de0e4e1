"""Why a filesystem in service is slow, what would help, and by about how much."""

import shlex
from collections.abc import Iterator
from math import inf
from typing import Any, Literal, NamedTuple

from fsworkbench.analysis.series import Series
from fsworkbench.analysis.verdicts.judgement import Judgement, and_list
from fsworkbench.plan.units import counted, format_rate, format_share, format_size
from fsworkbench.record.diagnosis import Diagnosis
from fsworkbench.record.events import Advice, Verdict
from fsworkbench.record.warnings import WARNINGS

_BUSY, _IDLE = 0.6, 0.05
_FAST_REQUEST_S = 0.001
_FULL, _ROOMY = 0.9, 0.8
_WORTH_A_DEFRAG = 0.1
_WORTH_A_CODEC = 0.15
_WORST_SEEK_S, _HARD_DISK_BYTES_PER_S = 0.012, 150e6
_PRESSED = 0.25


class _Finding(NamedTuple):
    """`cause` is empty for what is ruled out, or not known. `phrase` is how the answer names it."""

    evidence: str
    cause: str = ""
    phrase: str = ""
    advice: Advice | None = None


def gain(share: float, ratio: float) -> float:
    """Of the time of reading everything, the part that goes if the fragmented `share` loses its `ratio`."""
    return max(1 - 1 / (share * ratio + 1 - share), 0)


def as_document(found: Diagnosis) -> dict[str, Any]:
    document = found.model_dump(exclude_none=True) | {"verdict": judge(found).verdict.model_dump()}
    if found.timing:
        document["metrics"]["defrag_gain"] = gain(found.metrics["fragmented_bytes_share"], found.timing.ratio)
    return document


class _Doctor:
    def __init__(self, found: Diagnosis) -> None:
        self._found, self._metrics, self._text = found, found.metrics, Series.of(found).text
        self._path = shlex.quote(found.params["path"])

    def upkeep(self) -> Iterator[_Finding]:
        if names := self._found.degraded:
            advice = Advice(text="Replace the failed disk first. Until then, reads are slower and data is at risk.")
            yield _Finding(f"A member is missing from {and_list(names)}.", "degraded", "it has lost a disk", advice)
        if doing := self._found.upkeep:
            advice = Advice(text="Let it finish, and look again. Its speed can be lowered, and it then takes longer.")
            yield _Finding(f"Under way: {'; '.join(doing)}.", "upkeep", "a resync or scrub is under way", advice)

    def load(self) -> Iterator[_Finding]:
        metrics, text = self._metrics, self._text
        if "busy_share" not in metrics:
            yield _Finding("There is no disk to ask, so the load is not known.")
            return
        waits = f", with a queue of {text('queue_depth')} and {text('mean_request_s')} a request" * (
            "mean_request_s" in metrics
        )
        told = (
            f"The {'busiest ' * bool(len(self._found.disks) > 1)}disk worked {text('busy_share')} of the time{waits}."
        )
        if metrics["busy_share"] < _BUSY:
            yield _Finding(told)
            return
        told += f" Others read {text('read_bytes_per_s')} and wrote {text('write_bytes_per_s')}"
        told += f", in {text('ops_per_s')} requests a second."
        told += f" Programs waited for a disk {text('io_pressure')} of the time." * ("io_pressure" in metrics)
        names = [f"{one.name} (pid {one.pid}, {format_rate(one.bytes_per_s)})" for one in self._found.programs]
        words = ["Lighten the load, move it, or add disks."]
        words += ["An SSD that answers this fast may have more to give."] * (
            metrics.get("mean_request_s", 1) < _FAST_REQUEST_S
        )
        advice = Advice(
            text=" ".join(words + [f"Busiest, of those with files open here: {and_list(names or [''])}."] * bool(names))
        )
        yield _Finding(told, "busy", "its disks are busy", None if self._found.upkeep and not names else advice)

    def space(self) -> Iterator[_Finding]:
        metrics, text = self._metrics, self._text
        if metrics.get("inode_fill", 0) >= _FULL:
            advice = Advice(
                text="Remove small files. This finds them:",
                command=f"du --inodes -x -d 2 {self._path} | sort -n | tail",
            )
            yield _Finding(
                f"{text('inode_fill')} of its inodes are in use.", "inodes", "it is nearly out of inodes", advice
            )
        if "fill" not in metrics:
            return
        told = f"It is {text('fill')} full."
        told += f" Of its free space, {text('small_free_share')} is in pieces under 1 MiB." * (
            "small_free_share" in metrics
        )
        told += f" ZFS calls its free space {text('zfs_fragmentation')} fragmented." * ("zfs_fragmentation" in metrics)
        is_torn = metrics.get("small_free_share", metrics.get("zfs_fragmentation", 0)) > 0.5
        if metrics["fill"] >= _FULL:
            too_much = format_size(metrics["used_bytes"] * (1 - _ROOMY / metrics["fill"]))
            advice = Advice(
                text=f"Free {too_much} or add space, to come down to {format_share(_ROOMY)}. New files then find room "
                "in one piece. What that gains cannot be measured by reading. This finds the largest:",
                command=f"du -xh -d 2 {self._path} | sort -h | tail",
            )
            yield _Finding(told, "full", "it is nearly full", advice)
        elif is_torn:
            advice = Advice(
                text="New files will be fragmented from the start. Copying all to a new filesystem mends that."
            )
            yield _Finding(told, "free-space", "its free space is in small pieces", advice)
        else:
            yield _Finding(told)

    def fragments(self) -> tuple[_Finding, Literal["yes", "no", "unknown"]]:
        metrics, text, timing = self._metrics, self._text, self._found.timing
        if (share := metrics.get("fragmented_bytes_share")) is None:
            cause = "it does not tell where they lie" if metrics["unmapped_files"] else "no file with data was found"
            return _Finding(f"The fragments of its files are not known: {cause}."), "unknown"
        placed, unplaced = self._found.placed_bytes, self._found.unplaced_bytes
        files = counted(int(metrics["files"] - metrics["unmapped_files"]), "file")
        told = f"Of {format_size(placed)} in {files}, {format_share(share)} is fragmented."
        told += f" Of another {format_size(unplaced)}, that is not told." * bool(unplaced)
        cleared: Literal["no", "unknown"] = "no" if unplaced < _WORTH_A_DEFRAG * placed else "unknown"
        breaks = metrics["fragments"] - metrics["whole_files"] - metrics["fragmented_files"]
        if breaks * _WORST_SEEK_S < _WORTH_A_DEFRAG * placed / _HARD_DISK_BYTES_PER_S:
            return _Finding(told + " The fragments are too few to matter, even on a hard disk." * bool(breaks)), cleared
        if not timing:
            return _Finding(f"{told} Too few could be timed, since {self._found.why_not_timed}."), "unknown"
        told += (
            f" It read at {text('fragmented_read_bytes_per_s')}, against {text('contiguous_read_bytes_per_s')} "
            f"for contiguous files ({text('timed_pairs')} pairs)."
        )
        least, likely, most = (gain(share, ratio) for ratio in (timing.low, timing.ratio, timing.high))
        if likely < _WORTH_A_DEFRAG or least < _WORTH_A_DEFRAG / 2:
            return _Finding(told), cleared if likely < _WORTH_A_DEFRAG and most < 2.5 * _WORTH_A_DEFRAG else "unknown"
        saving = f"{format_share(likely)} ({least:.0%} to {most:.0%})"
        words = f"Defragmenting could save about {saving} of the time of reading whole files."
        return _Finding(told, "fragmentation", "its files are fragmented", self._defrag(words)), "yes"

    def _defrag(self, words: str) -> Advice:
        how, shared = self._found.remedies.defrag, self._found.shared_bytes
        catches = [
            how.catch,
            *[f"{format_size(shared)} of these files is shared, and could come to be stored twice."] * bool(shared),
        ]
        catches += ["It needs room to work in, so free space first."] * (self._metrics.get("fill", 0) >= _FULL)
        return Advice(text=f"{words} {how.text}".strip(), command=how.command, catch=" ".join(filter(None, catches)))

    def compression(self) -> tuple[str, Advice | None]:
        savings, remedies = self._found.savings, self._found.remedies
        if not savings:
            return "Too little could be read to try compression.", None
        best = max(savings, key=lambda one: one.space_saving + 0.02 * one.codec.startswith("zstd"))
        if best.space_saving < _WORTH_A_CODEC:
            return "Compression would not help.", None
        size = format_size(min(best.saved_bytes, best.space_saving * self._metrics.get("used_bytes", inf)))
        words = f"{best.codec} would save about {format_share(best.space_saving)} of the data, {size} of what was seen."
        how = remedies.compression
        return f"Compression would save about {format_share(best.space_saving)}.", how.model_copy(
            update={"text": f"{words} {how.text}".strip()}
        )

    def doubts(self) -> Iterator[str]:
        metrics, text = self._metrics, self._text
        quiet = "The disks were nearly idle, so run it again while the server is slow. " * (
            metrics.get("busy_share", 1) < _IDLE
        )
        yield f"{quiet}The load was watched for {text('watched_s')}."
        for name, what in (("memory", "memory"), ("cpu", "a core")):
            if metrics.get(f"{name}_pressure", 0) >= _PRESSED:
                yield f"Programs waited for {what} {text(f'{name}_pressure')} of the time: it may not be the storage."
        if not self._found.seen_all:
            yield "The time ran out before the files did, which favours those near the top. Give it longer."
        if count := self._found.snapshots:
            yield f"{counted(count, 'snapshot')} below it did not count. Name one itself, if that is what is in use."
        if self._found.timing:
            yield "Only reading whole files was timed. Random reads, as a database makes, gain less from a defrag."
        if metrics["backoffs"]:
            yield "Latency rose while others used the disks, so reading was slowed, and the samples are smaller."
        if metrics["unreadable_entries"]:
            yield f"{text('unreadable_entries')} files or folders vanished, or are another user's. Try sudo."
        yield from (WARNINGS[word] for word in self._found.warnings if word in ("host-cached",))


def judge(found: Diagnosis) -> Judgement:
    doctor = _Doctor(found)
    (fragments, is_it), (on_codecs, codec_advice) = doctor.fragments(), doctor.compression()
    findings = [*doctor.upkeep(), *doctor.load(), *doctor.space(), fragments]
    causes = [one for one in findings if one.cause]
    words = [f"What can slow it down: {and_list(one.phrase for one in causes)}."] if causes else ["No cause was found."]
    words += {"yes": [], "no": ["It is not fragmentation."], "unknown": ["Cannot tell whether fragmentation matters."]}[
        is_it
    ]
    verdict = Verdict(
        about=f"Diagnosis of {found.params['path']} ({found.params['filesystem']})",
        outcome="bad" if causes else "good" if is_it == "no" else "unsure",
        answer=" ".join([*words, on_codecs]),
        causes=[one.cause for one in causes],
        evidence=[one.evidence for one in findings] + _savings(found),
        advice=list(filter(None, [*(one.advice for one in causes), codec_advice])),
        doubts=list(doctor.doubts()),
    )
    return Judgement(verdict)


def _savings(found: Diagnosis) -> list[str]:
    each = [f"{one.codec} {format_share(one.space_saving)} ±{one.margin * 100:.0f}" for one in found.savings]
    return [f"Of a sample, beyond what is saved now, codecs save: {', '.join(each)}."] * bool(each)
