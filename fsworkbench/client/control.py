"""Starts a runner, and steers it."""

import json
import subprocess
import sys
import time

from fsworkbench.errors import InputError, Refusal, WorkbenchError
from fsworkbench.record import requests
from fsworkbench.record.folder import RunFolder, all_runs, runs_home
from fsworkbench.record.requests import Order, Request

_ERRORS = {error.exit_code: error for error in (WorkbenchError, InputError, Refusal)}


def start(order: Order) -> RunFolder:
    """Returns once the run can be read from its folder, or raises what the runner refused it for."""
    argv = [sys.executable, "-P", "-m", "fsworkbench.runner.main", str(runs_home())]
    done = subprocess.run(
        argv, input=order.model_dump_json().encode(), capture_output=True, cwd="/", start_new_session=True
    )
    if not done.stdout:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise WorkbenchError(f"The runner did not start: {last_words}")
    answer = json.loads(done.stdout)
    if "error" in answer:
        raise _ERRORS[answer["exit_code"]](answer["error"])
    return RunFolder(runs_home() / answer["id"])


def stop(folder: RunFolder) -> None:
    """Returns when the clean-up is done."""
    requests.send(folder, Request(kind="stop"))
    wait_for_end(folder)


def wait_for_end(folder: RunFolder) -> None:
    while folder.is_alive():
        time.sleep(0.05)


def live_runs() -> list[RunFolder]:
    return [folder for folder in all_runs() if folder.is_alive()]
