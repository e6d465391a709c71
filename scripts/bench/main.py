"""Runs the benchmark's cases, and prints each result as a row of a Markdown table."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import daily
import fresh_runner
import large
import synthetic
import tidy
from contenders import EIGHT, LINES, ONE, Contender, prepare
from measure import Sample, medians
from synthetic import Row

CASES = "cold observer warm matrix ccache large daily tidy reuse sleepers planning memory".split()
CORES = len(os.sched_getaffinity(0))


def against_xtask(found: dict[str, Sample]) -> str:
    ours = found["xtask"].wall
    peers = (
        f"{name} {sample.wall:.3g} s ({sample.wall / ours:.2f} x)" for name, sample in found.items() if name != "xtask"
    )
    return f"xtask {ours:.3g} s; " + ", ".join(peers)


def cold(contenders: dict[str, Contender], repeats: int) -> Iterator[Row]:
    found = medians({name: contender.build_cold for name, contender in contenders.items()}, repeats)
    ours = found["xtask"]
    yield "cold, one variant", against_xtask(found)
    yield "cold, xtask's wall time over CPU seconds / cores", f"{ours.wall / (ours.cpu / CORES):.3f}"


def observer(contender: Contender, repeats: int) -> Iterator[Row]:
    def attempt(variable: str) -> Sample:
        contender.start_cold()
        return contender.run(f"{variable} {LINES['xtask'](ONE, False)}")

    ways = {
        "unobserved": "XTASK_OBSERVE=off",
        "observed": "XTASK_OBSERVE=on",
        "observed without the fast wake-up": "XTASK_TEST_SLOW_WAKE_UP=1",
    }
    found = medians({name: partial(attempt, variable) for name, variable in ways.items()}, repeats)
    plain = found.pop("unobserved")
    for name, sample in found.items():
        ratios = f"{sample.wall / plain.wall:.3f} x the time, {sample.cpu / plain.cpu:.3f} x the CPU"
        yield f"cold, {name}, against unobserved ({plain.wall:.3g} s)", ratios


def warm(contenders: dict[str, Contender], repeats: int) -> Iterator[Row]:
    for contender in contenders.values():
        if not (contender.checkout / "build").exists():
            contender.build_cold()
    installed = contenders["shell script"].checkout / "build/Release-1/install"
    alone = Contender("project alone", contenders["xtask"].top)

    def from_fresh_checkout(contender: Contender, build: Callable[[], Sample]) -> Sample:
        contender.check_out()
        return build()

    builds: dict[Contender, Callable[[], Sample]] = {
        contenders[name]: contenders[name].build for name in ("xtask", "Conan")
    }
    builds[alone] = partial(alone.run, f"bash ci.sh Release 1 {installed}")
    attempts = {contender.name: partial(from_fresh_checkout, contender, build) for contender, build in builds.items()}
    yield "fresh checkout, warm store", against_xtask(medians(attempts, repeats * 3))

    idle: dict[str, Callable[[], Sample]] = {name: contender.build for name, contender in contenders.items()}
    bare = "cmake --build {0} && cmake --install {0} && ctest --test-dir {0}".format("build/Release-1/app")
    idle["bare commands"] = partial(alone.run, bare)
    yield "no-op, with tests", against_xtask(medians(idle, repeats * 3))


def matrix(contenders: dict[str, Contender], repeats: int) -> Iterator[Row]:
    # colcon would do the superbuild's work once more: it shares nothing between variants either.
    attempts = {
        name: partial(contender.build_cold, EIGHT) for name, contender in contenders.items() if name != "colcon"
    }
    yield "8 variants, cold", against_xtask(medians(attempts, repeats))


def ccache(contenders: dict[str, Contender], repeats: int) -> Iterator[Row]:
    attempts = {name: partial(contender.build_cold, ONE, True) for name, contender in contenders.items()}
    medians(attempts, 1)
    yield "cold, with a warm ccache", against_xtask(medians(attempts, repeats))


def describe_machine() -> str:
    versions = "for tool in g++ cmake ninja make ccache conan; do $tool --version | head -n 1; done"
    lines = f"grep -m 1 'model name' /proc/cpuinfo | cut -d: -f2; {versions}; pip show colcon-core | grep ^Version"
    return f"{CORES} cores:" + "; ".join(subprocess.check_output(["sh", "-c", lines], text=True).splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench.sh", description=__doc__)
    parser.add_argument("--archives", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--new-tools", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--repeats", type=int, default=3, help="runs of each contender [default: 3]")
    parser.add_argument("--matrix-repeats", type=int, default=1, help="runs in the longest cases [default: 1]")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)} [default: all]")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"unknown case {unknown.pop()}; choose among {', '.join(CASES)}")
    with tempfile.TemporaryDirectory(prefix="xtask-bench-") as folder:
        top, repeats = Path(folder), arguments.repeats
        contenders = prepare(top, arguments.archives)
        cases = {
            "cold": cold(contenders, repeats),
            "observer": observer(contenders["xtask"], repeats),
            "warm": warm(contenders, repeats),
            "matrix": matrix(contenders, arguments.matrix_repeats),
            "ccache": ccache(contenders, repeats),
            "large": large.one_edit(top, repeats),
            "daily": daily.one_test(top, arguments.archives, repeats),
            "tidy": tidy.cases(top, arguments.archives, repeats),
            "reuse": fresh_runner.commits(top, arguments.matrix_repeats),
            "sleepers": synthetic.sleepers(top, arguments.new_tools, repeats),
            "planning": synthetic.planning(top, repeats),
            "memory": synthetic.own_memory(top),
        }
        print(f"{describe_machine()}\n\n| case | result |\n| --- | --- |", flush=True)
        for name in filter(lambda name: name in (arguments.cases or CASES), CASES):
            for case, result in cases[name]:
                print(f"| {case} | {result} |", flush=True)


if __name__ == "__main__":
    main()
