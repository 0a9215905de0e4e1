"""The ager's process: runs one phase in its working folder, and prints its totals."""

import json
import os
import sys
import time
from dataclasses import replace

from fsworkbench.engines.aging import tree
from fsworkbench.engines.aging.churn import Churn, sync_filesystem
from fsworkbench.engines.aging.order import AgingOrder

_REPORT_S = 0.5
_SYNC_BYTES = 64 << 20  # Or the chart would show the speed of memory, and then nothing.


class _Reporter:
    def __init__(self) -> None:
        self._began, self._before = time.monotonic(), os.times()
        self._due = self._began + _REPORT_S

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def say(self, ops: int, size: int, **report: float) -> None:
        now, used, before = time.monotonic(), os.times(), self._before
        self._due = now + _REPORT_S
        cpu = {  # The children are the syncs.
            "cpu_user_s": used.user + used.children_user - before.user - before.children_user,
            "cpu_system_s": used.system + used.children_system - before.system - before.children_system,
        }
        print(
            json.dumps({"totals": {"elapsed_s": now - self._began, "ops": ops, "bytes": size, **cpu}, **report}),
            flush=True,
        )


def _churn(order: AgingOrder) -> None:
    churn = Churn(order)
    reporter = _Reporter()
    for progress in churn.run():
        if reporter.is_due():
            reporter.say(churn.ops, churn.created_bytes, progress=progress)
    reporter.say(churn.ops, churn.created_bytes, progress=1, fill=churn.fill())


def _populate(order: AgingOrder) -> None:
    paths, writer = [path for _, path, _, _ in tree.existing_files()], tree.Writer(order.seed)
    reporter, written = _Reporter(), 0
    for done, path in enumerate(paths, 1):
        before, written = written, written + writer.populate(path)
        if not order.size and before // _SYNC_BYTES != written // _SYNC_BYTES:
            sync_filesystem(order)
        if reporter.is_due():
            reporter.say(done, written, progress=done / len(paths))
    if order.size:
        for path in paths:
            tree.flush_file(path)
    # Data brings checksums and other metadata with it, which can move the fill.
    churn = Churn(replace(order, allocate=False))
    for _ in () if order.size else churn.settle():
        pass
    reporter.say(len(paths), written, progress=1, fill=churn.fill())


def main() -> None:
    request = json.loads(sys.argv[1])
    try:
        (_churn if request["phase"] == "churn" else _populate)(AgingOrder(**request["order"]))
    except OSError as error:
        print(json.dumps({"error": f"Aging failed: {error.strerror}."}))


if __name__ == "__main__":
    main()
