"""What the disks said of themselves, before and after a run."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from fsworkbench.analysis.keys import grouped
from fsworkbench.analysis.table import Column, Section
from fsworkbench.record.state import RunState

Disks = dict[str, dict[str, Any]]
CAUSES = {"smart": "SMART reports trouble on", "slow-link": "The link is slower than it could be on"}
CAUSES |= {"unlike-settings": "Firmware or write cache differ from the peers' on"}
_ERROR_COUNTS = {
    "reallocated": "reallocated sectors",
    "pending": "sectors that wait to be reallocated",
    "uncorrectable": "uncorrectable errors",
    "link_errors": "errors on the cable",
}


class Finding(NamedTuple):
    cause: str
    who: str
    evidence: str


def _named(disks: list[dict[str, Any]]) -> Disks:
    return {facts.get("name", ""): facts for facts in disks}


def by_name(state: RunState) -> Disks:
    return _named(state.start.host.get("disks", []))


def make_of(facts: dict[str, Any]) -> str:
    """Peers share it. A virtual disk has no model to speak of."""
    return str(facts.get("model" if facts.get("kind") in ("HDD", "SSD") else "kind", ""))


def findings(state: RunState) -> Iterator[Finding]:
    disks, after = by_name(state), _named(state.disks_after)
    for name, facts in disks.items():
        later = after.get(name, facts)
        yield from _of_smart(name, facts.get("smart", {}), later.get("smart", {}))
        # A link may rest at a lower speed while it is idle, so it counts only if it was still low after the work.
        for link in (link for link in later.get("links", []) if link["is_reduced"]):
            could = f", and could do {link['possible']}" * bool(link["possible"])
            yield Finding("slow-link", name, f"The {link['kind']} link of {name} runs at {link['negotiated']}{could}.")
    for peers in grouped(disks.values(), make_of):
        for key in ("firmware", "write_cache") if peers[0].get("kind") in ("HDD", "SSD") else ():
            usual, *others = sorted(grouped(peers, lambda facts: facts.get(key)), key=len, reverse=True)  # noqa: B023
            for facts in (facts for group in others for facts in group if key in facts and key in usual[0]):
                told = f"{facts['name']} has {key.replace('_', ' ')} {facts[key]}, and its peers {usual[0][key]}."
                yield Finding("unlike-settings", facts["name"], told)


def _of_smart(name: str, before: dict[str, Any], after: dict[str, Any]) -> Iterator[Finding]:
    """Errors on a cable are never reset, so only new ones count."""
    if False in (before.get("passed"), after.get("passed")):
        yield Finding("smart", name, f"{name} fails its own health check.")
    for key, words in _ERROR_COUNTS.items():
        then, now = before.get(key), after.get(key, before.get(key))
        if then is not None and now > then:
            yield Finding("smart", name, f"During the check, the {words} of {name} went from {then:,} to {now:,}.")
        elif now and key != "link_errors":
            yield Finding("smart", name, f"{name} has {words}: {now:,}.")


def _links(facts: dict[str, Any]) -> str:
    return ", ".join(
        f"{link['kind']} {link['negotiated']}"
        + f" of {link['possible']}" * (link["is_reduced"] and bool(link["possible"]))
        for link in facts.get("links", [])
    )


def table(state: RunState) -> Iterator[Section]:
    after = _named(state.disks_after)

    def smart(facts: dict[str, Any]) -> str:
        both = [one.get("smart", {}) for one in (facts, after.get(facts["name"], {}))]
        health = dict.fromkeys("ok" if one["passed"] else "FAILING" for one in both if "passed" in one)
        heat = dict.fromkeys(str(one["temperature_c"]) for one in both if "temperature_c" in one)
        return ", ".join(filter(None, (" → ".join(health), " → ".join(heat) + " °C" * bool(heat))))

    def told(key: str) -> Callable[[dict[str, Any]], str]:
        return lambda facts: str(facts.get(key, ""))

    cells = {"Disk": (told("name"), 0), "Model": (told("model"), 2), "Firmware": (told("firmware"), 0)}
    cells |= {"Link": (lambda facts: _links(after.get(facts["name"]) or facts), 0), "NUMA": (told("numa_node"), 1)}
    cells |= {"Cache": (told("write_cache"), 0), "SMART": (smart, 0)}
    columns = [Column(title, cell, rank, is_label=True) for title, (cell, rank) in cells.items()]
    if disks := [facts for facts in by_name(state).values() if "name" in facts]:
        yield Section("", disks, columns)
