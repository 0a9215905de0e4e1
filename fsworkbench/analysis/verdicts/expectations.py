"""Pass or fail, for each expectation on each step."""

from collections.abc import Iterator

from fsworkbench.analysis.runs import Run
from fsworkbench.analysis.series import Series
from fsworkbench.analysis.table import Column, Section
from fsworkbench.analysis.verdicts.judgement import Judgement
from fsworkbench.plan.units import counted
from fsworkbench.record.checks import measured
from fsworkbench.record.events import Check, Verdict
from fsworkbench.record.state import RunState, StepState

ABOUT = "Expectations"
_COLUMNS = ("", "Expected", "Measured", "Step", "Layout", "State")


def outcomes(state: RunState) -> list[bool]:
    checked = [check.passed for step in state.steps for check in step.checks]
    return checked + [False] * len(state.unchecked_expectations())


def is_any_missed(state: RunState) -> bool:
    """By a figure that counts. Others fail only because nothing shows that they hold."""
    checks = (check for step in state.steps for check in step.checks)
    return any(check.value is not None and not check.passed and not check.doubt for check in checks)


def _row(check: Check, *where: str) -> list[str]:
    got = measured(check) + f", but {check.doubt}" * bool(check.doubt)
    return ["pass" if check.passed else "FAIL", check.text, got or "not measured", *where]


def _title(step: StepState) -> str:
    """Bare disks go by their names."""
    title, names = step.info.title.removeprefix("bench "), step.measured.settled.get("names") if step.measured else None
    return f"{title.partition(' disk ')[0]} on {', '.join(names)}" if names else title


def judge(run: Run, _: list[Series]) -> Iterator[Judgement]:
    state = run.state
    rows = [
        _row(check, _title(step), state.builds[step.info.build].info.title, step.started.state)
        for step in state.steps
        for check in step.checks
        if step.started
    ]
    rows += [_row(Check(text=text, metric=""), "", "", "") for text in state.unchecked_expectations()]
    if not rows:
        return
    failed = outcomes(state).count(False)
    answer = f"FAIL: {failed} of {counted(len(rows), 'check')} failed." if failed else f"Pass: {_all(len(rows))}."
    shown = [at for at in range(len(_COLUMNS)) if at < 4 or len({row[at] for row in rows} - {""}) > 1]
    table = Section("", sorted(rows, key=lambda row: row[0] == "pass"), list(map(_column, shown)))
    verdict = Verdict(about=ABOUT, outcome="bad" if failed else "good", answer=answer, causes=["missed"] * bool(failed))
    yield Judgement(verdict, [table])


def _all(count: int) -> str:
    return {1: "the expectation is met", 2: "both checks hold"}.get(count, f"all {count} checks hold")


def _column(at: int) -> Column:
    return Column(_COLUMNS[at], lambda row: str(row[at]), is_label=True)
