"""The codecs side by side: one table and one chart for each data set, and which to take."""

import string
from collections.abc import Hashable, Iterator
from pathlib import PurePath
from typing import Any

from fsworkbench.analysis.charts.shapes import Axis, Chart, Curve, Plot
from fsworkbench.analysis.keys import grouped
from fsworkbench.analysis.series import Series
from fsworkbench.analysis.table import DOUBTS, LAYOUT, Column, Section, metric
from fsworkbench.plan.codec import REFERENCE, is_program
from fsworkbench.plan.units import format_share, spell_size
from fsworkbench.record.warnings import MEASURED_SOMETHING_ELSE

_WORTH_IT = 0.02  # Of saving, beyond that of no compression.
_AS_GOOD = 0.005


def codec_title(params: dict[str, Any]) -> str:
    records = f" in {spell_size(params['recordsize'])}" if params.get("recordsize") else ""
    return f"{params['codec']}{' forced' * bool(params['force'])}{records}"


def _saving(one: Series) -> float:
    return one.mean("space_saving") or 0


def _speed(one: Series) -> float:
    return one.mean("write_bytes_per_s") or 0


def _fastest(rows: list[Series]) -> Series:
    """Speeds within a tenth are a tie, which the saving decides, and then the plan's order."""
    tied = [one for one in rows if _speed(one) >= 0.9 * max(map(_speed, rows))]
    return next(one for one in tied if _saving(one) >= max(map(_saving, tied)) - _AS_GOOD)


def unbeaten(rows: list[Series]) -> list[Series]:
    """No other saves as much and writes faster."""
    return [one for one in rows if not any(_saving(o) >= _saving(one) and _speed(o) > _speed(one) for o in rows)]


def tables(series: list[Series]) -> Iterator[Section]:
    def work(one: Series) -> Hashable:
        return one.state, *(one.params.get(key) for key in ("data", "source", "size"))

    for rows in grouped(series, work):
        yield from _Comparison(rows).sections()


class _Comparison:
    def __init__(self, rows: list[Series]) -> None:
        self._rows, self._best = rows, unbeaten(rows)
        self._layouts = list(dict.fromkeys(one.place for one in rows))
        self._letters = dict(zip(map(id, rows), string.ascii_letters, strict=False)) if rows[2:] else {}

    def sections(self) -> Iterator[Section]:
        rows = self._rows
        labels = [LAYOUT] * bool(self._layouts[1:])
        labels += [Column("Codec", lambda one: codec_title(one.params), is_label=True)]
        columns = [Column("", self._mark, is_label=True), *labels, Column("Saving", _saving_text)]
        columns += [metric("Write", "write_bytes_per_s"), metric("Read", "read_bytes_per_s")]
        columns += [metric("CPU to write", "write_cpu_s", 1), metric("to read", "read_cpu_s", 2)]
        columns += [
            metric("Time to write", "write_s", 7),
            metric("Stored", "stored_bytes", 5),
            metric("Whole", "projected_bytes", 3),
        ]
        columns += [metric("Left as is", "uncompressed_share", 4), metric("Fragments", "data_fragments", 6), DOUBTS]
        remarks = [
            "* marks those that no other beats on both saving and write speed. For advice, within a tenth is a tie."
        ] * bool(rows[1:])
        yield Section(self._title(), rows, columns, "space_saving", list(self._findings()), remarks, self._chart)
        whole = rows[0].first.metrics.get("original_bytes", 0)
        kinds = {kind: one for kind, one in rows[0].first.kinds.items() if one["original_bytes"] >= whole / 100}
        if len(kinds) > 1:
            shares = {kind: format_share(sizes["original_bytes"] / whole) for kind, sizes in kinds.items()}
            about = ", ".join(f"{share} {kind}" for kind, share in shares.items())
            yield Section(f"Saving by kind of file ({about})", rows, [*labels, *map(_of_kind, kinds, range(99))])

    def _title(self) -> str:
        one = self._rows[0]
        first, name = one.first, PurePath(source := one.params.get("source", "")).name or source
        data = f"{one.text('original_bytes')} of {name or first.params['data']}"
        if "projected_bytes" in first.metrics:
            data = f"a sample of {one.text('original_bytes')} from {one.text('source_bytes')} of {name}"
        about = ", ".join([data, first.state, *first.conditions] + ["not limited"] * ("virtual" in first.conditions))
        return f"Compression{'' if self._layouts[1:] else f' on {one.place}'} ({about})"

    def _mark(self, one: Series) -> str:
        return f"{self._letters.get(id(one), '')}{'*' * (self._is_best(one) and bool(self._rows[1:]))}"

    def _is_best(self, one: Series) -> bool:
        return any(one is best for best in self._best)

    def _chart(self) -> Iterator[Chart]:
        dots = [
            Curve(self._name(one), [(_speed(one), _saving(one))], (), self._letters[id(one)], self._is_best(one))
            for one in self._rows
            if id(one) in self._letters
        ]
        speed, saving = Axis.of_metric("write_bytes_per_s", log=True), Axis.of_metric("space_saving")
        yield from [Plot("Saving against write speed", speed, saving, dots, "dots")] * bool(dots)

    def _name(self, one: Series) -> str:
        return codec_title(one.params) + f" on {one.place}" * bool(self._layouts[1:])

    def _findings(self) -> Iterator[str]:
        rows = self._rows
        plain = max([0, *(_saving(one) for one in rows if one.params["codec"] == REFERENCE)])
        useful = [one for one in rows if one.params["codec"] != REFERENCE and _saving(one) > plain + _WORTH_IT]
        if not useful and any(one.params["codec"] != REFERENCE for one in rows):
            yield f"No codec saves over {format_share(_WORTH_IT)} of this data. Leave compression off."
        families = grouped(useful, lambda one: is_program(one.params["codec"]))
        for family in families:
            which = "Of the programs: f" if is_program(family[0].params["codec"]) else "Of the filesystem's own: f"
            yield (which if families[1:] else "F") + self._advice(family, plain)
        doubts = {MEASURED_SOMETHING_ELSE.get(warning) for one in rows for warning in one.warnings} - {None}
        yield from (f"Some of the speeds are in doubt: {cause}." for cause in sorted(map(str, doubts)))

    def _advice(self, rows: list[Series], plain: float) -> str:
        """For speed, a codec must gain at least half of what the best one does."""
        most = max(map(_saving, rows))
        for_space = _fastest([one for one in rows if _saving(one) >= most - _AS_GOOD])
        for_speed = _fastest([one for one in rows if _saving(one) - plain >= (most - plain) / 2])
        if for_space is for_speed:
            return f"or both space and speed, take {self._described(for_space)}."
        return f"or space, take {self._described(for_space)}. For speed, take {self._described(for_speed)}."

    def _described(self, one: Series) -> str:
        whole = f", the whole in about {size}" if (size := one.text("projected_bytes")) else ""
        same = [row for row in self._rows if codec_title(row.params) == codec_title(one.params)]
        is_a_tie = sum(_speed(row) >= 0.9 * _speed(one) for row in same) > 1
        name = codec_title(one.params) if is_a_tie else self._name(one)
        return f"{name} (saves {_saving_text(one)}, writes {one.text('write_bytes_per_s')}{whole})"


def _saving_text(one: Series) -> str:
    margin = one.mean("saving_margin")
    return one.text("space_saving") + ("" if margin is None else f" ±{margin * 100:.{int(margin < 0.0095)}f}")


def _of_kind(kind: str, rank: int) -> Column:
    return Column(kind, lambda one: one.of_files(kind).text("space_saving"), rank)
