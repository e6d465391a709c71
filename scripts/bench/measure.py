"""Timing shell lines, in turns, so that a machine's slow minute is shared by all contenders."""

import os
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
