"""A run's state as `summary.json` and `results.csv`, the two files that other programs read."""

import csv
import io
import json
from datetime import UTC, datetime
from typing import Any

from fsworkbench.record.folder import RunFolder, write_whole
from fsworkbench.record.state import RunState

_RESULT_COLUMNS = ("layout", "variant", "state", "step", "task", "repeat")


def heading(state: RunState) -> dict[str, Any]:
    return {
        "format": state.start.format,
        "id": state.start.id,
        "title": state.start.title,
        "status": state.status,
        "reason": state.reason,
        "started": datetime.fromtimestamp(state.started_at, UTC).isoformat(timespec="seconds"),
        "elapsed_s": state.elapsed_s(),
        "target": state.start.target,
    }


def summary(state: RunState) -> dict[str, Any]:
    mounts = [
        {"layout": build.info.label} | build.ready.model_dump(exclude={"kind"}, exclude_none=True)
        for build in state.builds
        if build.ready
    ]
    steps = [
        {
            "layout": state.builds[step.info.build].info.label,
            "step": step.info.number,
            "step_id": step.info.id,
            "task": step.info.task,
            "title": step.info.title,
            "status": step.status,
            "reason": step.reason,
        }
        for step in state.steps
    ]
    return heading(state) | {
        "host": state.start.host | {"mounts": mounts},
        "notices": state.notices,
        "failed_layouts": [{"layout": one.info.label, "reason": one.error} for one in state.builds if one.error],
        "steps": steps,
        "results": [result.model_dump() for result in state.results],
    }


def results_csv(state: RunState) -> str:
    """One row a result. Metrics that were not measured are empty cells."""
    rows = [
        {column: getattr(result, column) for column in _RESULT_COLUMNS}
        | {"warnings": " ".join(result.warnings), "conditions": " ".join(result.conditions)}
        | result.metrics
        | {f"param_{key}": value for key, value in result.params.items() if not isinstance(value, list | dict)}
        for result in state.results
    ]
    columns = dict.fromkeys([*_RESULT_COLUMNS, *(key for row in rows for key in row)])
    text = io.StringIO()
    writer = csv.DictWriter(text, sorted(columns, key=lambda column: column.startswith("param_")))
    writer.writeheader()
    writer.writerows({key: _as_text(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _as_text(value: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@")) else value


def save_summary(folder: RunFolder, state: RunState) -> None:
    write_whole(folder.path / "summary.json", json.dumps(summary(state), indent=1) + "\n")
    write_whole(folder.path / "results.csv", results_csv(state))
