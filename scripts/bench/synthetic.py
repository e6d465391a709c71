"""The cases that measure xtask alone: its job budget, how its planning scales, and its own memory."""

import itertools
import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Sample, medians, own_peak_kilobytes, run

Row = tuple[str, str]


def project(folder: Path, body: str = "") -> None:
    folder.mkdir(parents=True, exist_ok=True)
    head = "cmake_minimum_required(VERSION 3.22)\nproject(p NONE)\ninstall(FILES CMakeLists.txt DESTINATION share)\n"
    (folder / "CMakeLists.txt").write_text(head + body)


def sleepers(top: Path, new_tools: Path, repeats: int) -> Iterator[Row]:
    folder = top / "sleepers"
    project(folder)
    (folder / "job").write_text(f"echo + >>{folder}/jobs; sleep 1; echo - >>{folder}/jobs")
    counts = {"a": 3, "b": 3, "c": 3, "d": 3, "e": 60}
    for name, count in counts.items():
        project(
            folder / name, f"foreach(n RANGE 1 {count})\nadd_custom_target(j${{n}} ALL sh {folder}/job)\nendforeach()"
        )
    (folder / "xtask.toml").write_text("".join(f"dependency.{name}.path = '{name}'\n" for name in counts))
    for label, path in (("the system's tools", os.environ["PATH"]), ("new tools", f"{new_tools}:{os.environ['PATH']}")):

        def attempt(path: str = path) -> Sample:
            shutil.rmtree(top / "sleepers.cache", ignore_errors=True)
            shutil.rmtree(folder / "build", ignore_errors=True)
            return run("xtask build -j 6", folder, {"PATH": path, "XTASK_CACHE_DIR": str(top / "sleepers.cache")})

        (folder / "jobs").write_text("")
        wall = medians({label: attempt}, repeats)[label].wall
        most = max(itertools.accumulate(1 if sign == "+" else -1 for sign in (folder / "jobs").read_text().split()))
        yield (
            f"72 sleeping jobs at `-j 6`, {label}",
            f"{wall:.1f} s, {wall / 12:.2f} x the ideal; at most {most} at once",
        )


def planning(top: Path, repeats: int) -> Iterator[Row]:
    def manifest(variants: int, packages: int) -> Path:
        folder = top / f"plan-{variants}-{packages}"
        project(folder)
        project(folder / "dep")
        # A tree: each package needs the one at half its number.
        needs = [f"['d{number // 2}']" if number else "[]" for number in range(packages)]
        lines = [f"dependency.d{n} = {{ path = 'dep', needs = {needs[n]}, options.N = {n} }}" for n in range(packages)]
        lines += [
            "vars.v = '0'",
            "preset.p.env.V = '${vars.v}'",
            f"matrix.m.include = {[f'p+v={v}' for v in range(variants)]}",
        ]
        (folder / "xtask.toml").write_text("\n".join(lines))
        return folder

    env = {"XTASK_CACHE_DIR": str(top / "plan.cache")}
    for label, small, large in (
        ("1,000 variants against 100", (100, 5), (1000, 5)),
        ("500 packages against 50", (1, 50), (1, 500)),
    ):
        attempts = {
            name: partial(run, "xtask plan -m m >/dev/null", manifest(*size), env)
            for name, size in (("small", small), ("large", large))
        }
        found = medians(attempts, repeats * 3)
        less, more = found["small"], found["large"]
        times = f"{more.wall / less.wall:.1f} x the time ({more.wall:.2f} s)"
        growth, megabytes = more.peak_kilobytes / less.peak_kilobytes, more.peak_kilobytes / 1000
        yield f"planning {label}", f"{times}, {growth:.1f} x the memory ({megabytes:.0f} MB)"


def own_memory(top: Path) -> Iterator[Row]:
    folder = top / "noisy"
    noise = "yes a line of what a build prints | head -c 1000000000"
    project(folder, f'add_custom_target(noise ALL sh -c "{noise}" USES_TERMINAL VERBATIM)')
    (folder / "xtask.toml").write_text("")
    _, peak = own_peak_kilobytes("xtask build", folder, {"XTASK_CACHE_DIR": str(top / "noisy.cache")})
    printed = (folder / "build/default/.xtask/noisy/build.log").stat().st_size
    if printed < 10**9:
        raise SystemExit("the noisy build didn't print its gigabyte")
    yield "own memory while a build prints 1 GB", f"{peak / 1000:.0f} MB"
