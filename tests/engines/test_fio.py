"""What fio does with our job files, by its own log of requests."""

from collections import defaultdict

import pytest

from fsworkbench.engines.fio import Fio
from fsworkbench.engines.job import Job
from tests.rig import KIB, MIB, require_tools


class LoggingFio(Fio):
    def job_file(self, job):
        return super().job_file(job) + "write_iolog=requests\n"


@pytest.mark.parametrize("skip", [4 * KIB, 60 * KIB, 100 * KIB, 1000, 2 * MIB])
def test_a_strided_pass_reads_every_file_once(tmp_path, skip):
    require_tools("fio")
    job = Job(tmp_path, workers=1, file_bytes=MIB, block=4 * KIB, writes=False, skip=skip, files_each=3, cache="warm")
    for path in job.paths:
        path.write_bytes(bytes(MIB))
    list(LoggingFio(tmp_path / "records" / "step").run(job))
    offsets = defaultdict(list)
    for line in (tmp_path / "requests").read_text().splitlines():
        if " read " in line:
            *_, name, _, offset, _ = line.split()
            offsets[name].append(int(offset))
    assert offsets == {name: list(range(0, MIB - 4 * KIB + 1, 4 * KIB + skip)) for name in job.names}


def test_timed_laps_move_on_to_the_next_file_by_count_since_fio_before_3_30_never_sees_a_files_end(tmp_path):
    job = Job(tmp_path, 1, MIB, 4 * KIB, writes=False, files_each=3, cache="direct", laps=True, duration_s=1)
    assert {"time_based=1", "file_service_type=roundrobin:256"} <= set(Fio(tmp_path).job_file(job).splitlines())
