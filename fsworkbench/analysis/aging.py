"""The tables of aging, of fragmentation in each state, and of what each cure did."""

from collections.abc import Iterator
from math import inf
from pathlib import PurePath

from fsworkbench.analysis.series import Series
from fsworkbench.analysis.table import DOUBTS, STATE, Column, Section, grouped, metric
from fsworkbench.plan.units import counted, format_size
from fsworkbench.record.events import DIRECTORY, Metrics
from fsworkbench.record.state import Result

_EQUALLY_AGED = 0.1


def _param(title: str, name: str, rank: int = 0) -> Column:
    return Column(title, lambda one: str(one.first.params.get(name, "")), rank, is_label=True)


def aging(rows: list[Series], layout: list[Column]) -> Iterator[Section]:
    def off(one: Series) -> str:
        return " ".join(filter(None, (one.text(f"{kind}_distance") for kind in ("size", "depth", "age"))))

    def in_all(one: Series) -> str:
        return one.text("total_churn") * (one.text("total_churn") != one.text("churn"))

    columns = [*layout, Column("Profile", lambda one: PurePath(one.first.params["profile"]).stem, 2, is_label=True)]
    columns += [
        _param("Mode", "mode", 1),
        metric("Churn", "churn"),
        Column("In all", in_all, 1),
        _param("Ended on", "ended_by", 4),
    ]
    columns += [Column("Full", lambda one: one.text("fill") * (one.layout != DIRECTORY))]
    columns += [Column("Off in size, depth, age", off, 3), metric("Snapshots", "snapshots", 5)]
    columns += [metric("Ops/s", "ops_per_s", 7), metric("Took", "elapsed_s", 6), metric("Then data", "populate_s", 6)]
    yield Section("Aging", rows, columns)
    yield from (_curve(one, bool(layout)) for one in rows if one.first.series)


def _curve(aged: Series, name_layout: bool) -> Section:
    points: dict[float, Metrics] = {}
    for name, curve in aged.first.series.items():
        for churn, value in curve:
            points.setdefault(churn, {"total_churn": churn})[name] = value
    rows = [Series([aged.first.model_copy(update={"metrics": points[churn]})]) for churn in sorted(points)]
    columns = [Column("Churn", lambda one: one.text("total_churn"), is_label=True)]
    columns += [metric("Read", "read_bytes_per_s"), metric("Write", "write_bytes_per_s")]
    columns += [metric("Its fragments", "data_fragments", 1), metric("Data fragmented", "fragmented_bytes_share", 2)]
    columns += [metric("Free extents", "free_extents", 3), metric("Largest", "largest_free_bytes", 4)]
    size, where = format_size(aged.first.params["probe_size"]), f" on {aged.layout}" * name_layout
    about = ", ".join([f"a new file of {size}", "once at each point", *aged.first.conditions])
    return Section(f"Against churn{where} ({about})", rows, columns, "read_bytes_per_s")


def fragmentation(rows: list[Series], layout: list[Column]) -> Section:
    columns = [*layout, STATE, Column("After", lambda one: one.first.task, 5, is_label=True)]
    columns += [metric("Data fragmented", "fragmented_bytes_share"), metric("Files", "files", 1)]
    columns += [metric("Fragments", "fragments", 1), metric("Free extents", "free_extents", 2)]
    columns += [metric("Largest", "largest_free_bytes", 3), metric("Layout score", "layout_score", 6)]
    columns += [metric("e4defrag", "e4defrag_score", 7), metric("ZFS FRAG", "zfs_fragmentation", 4)]
    columns += [metric("Compression saves", "compression_saving", 2)] * any(
        one.mean("compression_saving") for one in rows
    )
    return Section("Fragmentation", rows, [*columns, DOUBTS])


def cures(rows: list[Series]) -> Iterator[Section]:
    def change(title: str, name: str, rank: int) -> Column:
        return Column(title, lambda one: " → ".join(filter(None, (one.text(f"{name}_before"), one.text(name)))), rank)

    for same in grouped(rows, lambda one: one.first.layout):
        swept = [Column("With", _other_values, is_label=True)]
        columns = [_param("Cure", "method"), *swept, metric("Took", "elapsed_s"), metric("Moved", "moved_bytes", 1)]
        columns += [Column("Space", _space, 2), change("Data fragmented", "fragmented_bytes_share", 0)]
        columns += [change("Fragmented files", "fragmented_files", 4), change("Free extents", "free_extents", 3)]
        columns += [metric("Passes", "passes", 5), metric("Verified", "verified_files", 6)]
        findings = [sentence for one in same for sentence in _costs(one.first)] + list(_fairness(same))
        yield Section(f"Cures on {same[0].first.layout}", same, columns, findings=findings)


def _other_values(one: Series) -> str:
    return ", ".join(pair for pair in one.first.variant.split(", ") if not pair.startswith("method="))


def _space(one: Series) -> str:
    gained = one.mean("space_gained_bytes")
    return "" if gained is None else f"{'-' if gained < 0 else '+' * bool(gained)}{format_size(abs(gained))}"


def _costs(result: Result) -> Iterator[str]:
    """What a cure made worse, which its tool would not tell."""
    metrics, name = result.metrics, f"The {result.params['method']} cure"
    if (lost := -metrics.get("space_gained_bytes", 0)) > max(metrics["moved_bytes"] / 10, 1 << 20):
        yield f"{name} cost {format_size(lost)} of space: data that snapshots or reflinks shared is now stored twice."
    if metrics.get("free_bytes", inf) < metrics.get("free_bytes_before", 0) / 10:
        yield f"{name} filled the filesystem: {format_size(metrics['free_bytes'])} is left."
    if (held := int(metrics.get("snapshots_before", 0))) and result.params["method"] != "native":
        yield f"{name} dropped {counted(held, 'snapshot')}. The space that it gained includes what they held."
    before, after = metrics.get("free_extents_before", 0), metrics.get("free_extents", 0)
    if before and after > 1.2 * before + 10:
        yield f"{name} broke free space up, from {before:,} extents to {after:,}. New files may be slower for it."


def _fairness(rows: list[Series]) -> Iterator[str]:
    for same in grouped(rows, lambda one: (one.first.step, _other_values(one))):
        starts = [share for one in same if (share := one.mean("fragmented_bytes_share_before")) is not None]
        if starts[1:] and max(starts) - min(starts) > _EQUALLY_AGED:
            yield "The cures began with the same aging, but the filesystem had placed the files differently each time."
        if len({one.mean("snapshots_before") for one in same}) > 1:
            yield "The cures began with the same aging, but it had left each with another number of snapshots."
