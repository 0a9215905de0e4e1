import csv
import json

import pytest

from fsworkbench.errors import InputError, WorkbenchError
from fsworkbench.record import events
from fsworkbench.record.folder import RunFolder, find_run
from fsworkbench.record.log import Reader, read_run
from fsworkbench.record.trace import Point, Segment, merge
from fsworkbench.record.writer import Writer


def record(path, label="ext4"):
    path.mkdir(parents=True)
    step = events.StepInfo(id=0, build=0, number=1, task="age", title="age")
    start = events.RunStarted(
        id=path.name, title="t", target="t", conditions=[], host={}, notices=[], builds=[{"label": label}], steps=[step]
    )
    writer = Writer.begin(RunFolder(path), start)
    writer.emit(events.BuildStarted(build=0))
    writer.emit(events.StepStarted(id=0, state="aged", params={"churn": 2}, series="age", segment=""))
    writer.emit(events.Sample(measure="m", unit="ops", interval_s=1, per_s=7, per_cpu_s=9, task_load=0, kernel_load=0))
    return writer


def finish(writer):
    writer.emit(events.Measurement(metrics={"ops": 7}))
    writer.emit(events.StepEnded(id=0, status="done"))
    writer.emit(events.RunEnded(status="finished", exit_code=0))


def test_the_checkpoint_gives_the_same_state_as_the_whole_log(tmp_path):
    finish(writer := record(tmp_path / "run"))
    whole = Reader(RunFolder(tmp_path / "run"), from_start=True)
    whole.poll()
    assert read_run(RunFolder(tmp_path / "run")) == whole.state == writer.state


def test_a_log_cut_at_any_byte_reads_as_interrupted_or_as_damaged(tmp_path):
    finish(record(tmp_path / "run"))
    folder = RunFolder(tmp_path / "run")
    log = folder.events.read_bytes()
    for length in range(len(log)):
        folder.events.write_bytes(log[:length])
        if length < log.index(b"\n"):
            with pytest.raises(WorkbenchError, match="damaged"):
                read_run(folder)
        else:
            state = read_run(folder)
            assert state.status == "interrupted"
            assert state.result_count == (log[:length].count(b"\n") >= 5)


def test_aging_that_was_cut_short_is_neither_fresh_nor_aged(tmp_path):
    writer = record(tmp_path / "run")
    writer.emit(events.StepEnded(id=0, status="stopped"))
    assert writer.state.build.state == "partly aged"


def test_a_label_stays_text_in_the_spreadsheet_and_whole_in_the_json(tmp_path):
    finish(record(tmp_path / "run", label='=SUM(1,"2")'))
    (row,) = csv.DictReader((tmp_path / "run/results.csv").read_text().splitlines())
    assert (row["layout"], row["ops"], row["param_churn"]) == ('\'=SUM(1,"2")', "7", "2")
    assert json.loads((tmp_path / "run/summary.json").read_text())["results"][0]["layout"] == '=SUM(1,"2")'


def test_a_run_is_found_by_its_start_its_folder_or_as_the_last(user):
    for name in ("b1", "a1", "a2"):
        finish(record(user.home / "runs" / name))
    assert [find_run(name).id for name in ("b", "last", str(user.home / "runs/a1"))] == ["b1", "a2", "a1"]
    with pytest.raises(InputError, match="fits 2 runs"):
        find_run("a")


def test_a_long_trace_stays_small_and_keeps_its_mean():
    segment = Segment(step_id=0, label="")
    for second in range(20_000):
        segment.add(Point(1, 100 if second < 5_000 else 300, None, None))
    assert len(segment.points) < 256
    assert merge(*segment.points)[:2] == pytest.approx((20_000, 250))


def test_damaged_runs_are_reported_and_hide_no_other(user):
    for name in ("whole", "no-log", "no-start", "bad-checkpoint", "bad-result"):
        finish(record(user.home / "runs" / name))
    runs = user.home / "runs"
    (runs / "no-log/events.jsonl").unlink()
    (runs / "no-start/events.jsonl").write_bytes(b"\0" * 99)
    (runs / "bad-checkpoint/checkpoint.json").write_text("{")
    log = runs / "bad-result/events.jsonl"
    log.write_bytes(log.read_bytes().replace(b'"ops":7', b'"ops":?'))
    done = user.call("runs", "--json")
    assert [run["id"] for run in json.loads(done.stdout)] == ["bad-result", "bad-checkpoint", "whole"]
    assert "no-log is damaged" in done.stderr and "no-start is damaged" in done.stderr
    assert "no event log" in user.call("show", "no-log", code=1).stderr
    assert "Remove the checkpoint.json" in user.call("show", "bad-result", "--json", code=1).stderr
    (runs / "bad-result/checkpoint.json").unlink()
    assert "damaged before byte" in user.call("show", "bad-result").stdout
