"""Timing shell lines, in turns, so that a machine's slow minute is shared by all contenders."""

import contextlib
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Sample:
    wall: float
    cpu: float
    peak_kilobytes: float


def run(line: str, folder: Path, env: Mapping[str, str] | None = None) -> Sample:
    """A failure ends the benchmark: a contender that does less work must not win."""
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            ["sh", "-ec", line], cwd=folder, env={**os.environ, **(env or {})}, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            log.seek(0)
            sys.exit(f"{log.read().decode(errors='replace')[-4000:]}\n`{line}` failed in {folder}")
    return Sample(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)


def own_peak_kilobytes(line: str, folder: Path, env: Mapping[str, str]) -> tuple[float, int]:
    """Returns the wall time of an xtask command, and the most memory that it and its observer held together."""
    start = time.perf_counter()
    child = subprocess.Popen(line.split(), cwd=folder, env={**os.environ, **env}, stderr=subprocess.DEVNULL)
    program = os.path.realpath(shutil.which("xtask") or "")
    peak = 0
    while child.poll() is None:
        with contextlib.suppress(OSError):
            threads = Path(f"/proc/{child.pid}/task").iterdir()
            family = [str(child.pid), *(pid for thread in threads for pid in (thread / "children").read_text().split())]
            ours = [pid for pid in family if os.path.realpath(f"/proc/{pid}/exe") == program]
            statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in ours)
            peak = max(peak, sum(int(size) for size in re.findall(r"VmHWM:\s*(\d+)", statuses)))
        time.sleep(0.01)
    if child.returncode != 0:
        sys.exit(f"`{line}` failed in {folder}")
    return time.perf_counter() - start, peak


def medians(attempts: Mapping[str, Callable[[], Sample]], repeats: int) -> dict[str, Sample]:
    samples: dict[str, list[Sample]] = {name: [] for name in attempts}
    for _ in range(repeats):
        for name, attempt in attempts.items():
            samples[name].append(attempt())
    for name, runs in samples.items():
        print(
            f"  {name}: {min(run.wall for run in runs):.3f} to {max(run.wall for run in runs):.3f} s", file=sys.stderr
        )
    return {
        name: Sample(
            statistics.median(run.wall for run in runs),
            statistics.median(run.cpu for run in runs),
            statistics.median(run.peak_kilobytes for run in runs),
        )
        for name, runs in samples.items()
    }
