"""The built-in engine's own process: forks the workers, and prints their totals. Only the standard library is used."""

import ctypes
import gc
import json
import mmap
import os
import resource
import select
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator

from fsworkbench.engines.datasets import Pool
from fsworkbench.engines.job import Job

_REPORT_NS = 500_000_000
_PR_SET_PDEATHSIG = 1
# A worker's slots in shared memory: three totals, then latency bins, 32 to each doubling of the time.
_ENDED_NS, _USER_US, _SYSTEM_US, _BINS = range(4)
_SLOTS = _BINS + 32 * 40


def shuffled(count: int, seed: int) -> Iterator[int]:
    """Each of 0 to count − 1 once, in no memory: a full-period generator, scrambled, with the excess left out."""
    bits = max(2, (count - 1).bit_length())
    mask, shift = (1 << bits) - 1, (bits + 1) // 2
    multiplier, step, value = 6364136223846793005 & mask, (seed * 2 + 1) & mask, seed >> 7 & mask
    for _ in range(mask + 1):
        value = (value * multiplier + step) & mask
        if (scrambled := value ^ value >> shift) < count:
            yield scrambled


def _blocks(job: Job, fd: int, worker: int) -> Iterator[int]:
    count = job.file_bytes // job.block
    for lap in range(sys.maxsize if job.duration_s else 1):
        if job.cache == "cold" and lap:
            os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
        yield from shuffled(count, job.seed + 7919 * worker + 104729 * lap) if job.random else range(count)


def _open(job: Job, name: str) -> int:
    flags = (os.O_WRONLY | os.O_CREAT if job.writes else os.O_RDONLY) | (os.O_DIRECT if job.cache == "direct" else 0)
    fd = os.open(name, flags | os.O_NOFOLLOW, 0o600)
    if job.cache != "warm":
        os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
    os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_RANDOM if job.random else os.POSIX_FADV_SEQUENTIAL)
    return fd


def _work(job: Job, worker: int, fd: int, pool: Pool | None, slots: memoryview) -> None:
    block, clock, before = job.block, time.monotonic_ns, resource.getrusage(resource.RUSAGE_SELF)

    def note_cpu() -> None:
        usage = resource.getrusage(resource.RUSAGE_SELF)
        slots[_USER_US] = int((usage.ru_utime - before.ru_utime) * 1e6)
        slots[_SYSTEM_US] = int((usage.ru_stime - before.ru_stime) * 1e6)

    buffers = [memoryview(mmap.mmap(-1, block))]
    pieces = pool.pieces(block, worker) if pool else None
    transfer = os.pwritev if pieces else os.preadv
    flush_every = job.flush_every_bytes // block
    check_at = clock()
    deadline = check_at + int(job.duration_s * 1e9) if job.duration_s else sys.maxsize
    for done, index in enumerate(_blocks(job, fd, worker), 1):
        if pieces:
            buffers[0] = next(pieces)
        began = clock()
        if transfer(fd, buffers, index * block) != block:
            raise OSError(0, "No space left on device" if pieces else "The file is shorter than it was written")
        ended = clock()
        taken = max(ended - began, 32)
        scale = taken.bit_length() - 6
        slots[_BINS + 32 * scale + (taken >> scale) - 32] += 1
        if flush_every and not done % flush_every:
            os.fsync(fd)
        if ended >= check_at:
            if ended >= deadline:
                break
            note_cpu()
            check_at = min(ended + 20_000_000, deadline)
    if job.writes:
        os.fsync(fd)
    note_cpu()
    slots[_ENDED_NS] = clock()


def _say(**report: object) -> None:
    os.write(1, json.dumps(report).encode() + b"\n")


def _report(shares: list[memoryview], elapsed_ns: int) -> None:
    bins: Counter[int] = Counter()
    for slots in shares:
        bins.update({index: count for index, count in enumerate(slots[_BINS:].tolist()) if count})
    _say(
        elapsed_s=elapsed_ns / 1e9,
        user_s=sum(slots[_USER_US] for slots in shares) / 1e6,
        system_s=sum(slots[_SYSTEM_US] for slots in shares) / 1e6,
        latency_ns=[(((index % 32 * 2 + 65) << index // 32) // 2, count) for index, count in bins.items()],
    )


def _fork(job: Job, worker: int, pool: Pool | None, slots: memoryview, gate: tuple[int, int]) -> int:
    fd = _open(job, job.names[worker])
    if pid := os.fork():
        os.close(fd)
        return pid
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        os.close(gate[1])
        if os.read(gate[0], 1):
            _work(job, worker, fd, pool, slots)
    except OSError as error:
        _say(error=f"{'Writing' if job.writes else 'Reading'} failed: {error.strerror}.")
    finally:
        os._exit(0)


def _run(job: Job) -> None:
    pool = Pool(job.data, job.seed, job.block) if job.writes else None
    shared = memoryview(mmap.mmap(-1, 8 * _SLOTS * job.workers)).cast("q")
    shares = [shared[worker * _SLOTS :][:_SLOTS] for worker in range(job.workers)]
    gate, (all_gone, alive) = os.pipe(), os.pipe()
    gc.freeze()
    pids = [_fork(job, worker, pool, slots, gate) for worker, slots in enumerate(shares)]
    os.close(alive)
    began = time.monotonic_ns()
    os.write(gate[1], bytes(job.workers))
    while not select.select([all_gone], [], [], _REPORT_NS / 1e9)[0]:
        if not all(slots[_ENDED_NS] for slots in shares):
            _report(shares, time.monotonic_ns() - began)
    for pid in pids:
        os.waitpid(pid, 0)
    if not all(slots[_ENDED_NS] for slots in shares):
        raise OSError(0, "A worker ended before its work was done")
    _report(shares, max(slots[_ENDED_NS] for slots in shares) - began)


def _verify(job: Job) -> None:
    pool = Pool(job.data, job.seed, job.block)
    for worker, name in enumerate(job.names):
        with open(name, "rb") as file:
            for index, piece in zip(range(job.file_bytes // job.block), pool.pieces(job.block, worker), strict=False):
                if file.read(job.block) != bytes(piece):
                    raise OSError(0, f"What was read back differs from what was written, near byte {index * job.block}")


def main() -> None:
    order = json.loads(sys.argv[1])
    try:
        (_verify if order["verify"] else _run)(Job(**order["job"]))
    except OSError as error:
        _say(error=f"{error.strerror}.")


if __name__ == "__main__":
    main()
