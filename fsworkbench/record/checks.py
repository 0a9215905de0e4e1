"""How an expectation came out, in words."""

from fsworkbench.plan.metrics import format_metric
from fsworkbench.record.events import Check


def measured(check: Check) -> str:
    unit = {"ops_per_s": " ops/s", "sustained_bytes_per_s": " sustained"}.get(check.metric, "")
    return "" if check.value is None else format_metric(check.metric, check.value) + unit


def describe(check: Check) -> str:
    if check.value is None:
        return f"expected {check.text}, but that was not measured."
    but = f", but {check.doubt}" * bool(check.doubt)
    return f"expected {check.text}, and got {measured(check)}{but}."
