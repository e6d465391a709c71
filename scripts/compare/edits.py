"""Edits real projects at random, and compares `--reuse` on a fresh checkout with plain CMake from scratch."""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from projects import PROJECTS, Project

# A build that fails has no verdicts.
Verdicts = dict[str, str] | None
TIME_LIMIT = 5
BRANCHES = ("main", "left", "right")


@dataclass(frozen=True)
class Subject:
    """A project, with patterns for its files of each kind."""

    name: str
    sources: tuple[str, ...]
    headers: tuple[str, ...]
    data: tuple[str, ...]

    def files(self, kind: str, folder: Path) -> list[Path]:
        patterns = ("**/CMakeLists.txt",) if kind == "cmake" else getattr(self, kind)
        return sorted(file for pattern in patterns for file in folder.glob(pattern) if file.is_file())


SUBJECTS = [
    Subject("cjson", ("cJSON.c", "tests/*.c"), ("cJSON.h", "tests/common.h"), ("tests/inputs/*",)),
    Subject("json-c", ("*.c", "tests/test*.c"), ("json_*.h",), ("tests/*.expected", "tests/*.json")),
    Subject("tinyxml2", ("tinyxml2.cpp", "xmltest.cpp"), ("tinyxml2.h",), ("resources/*.xml",)),
]
CMAKE_EDITS = (
    "# A comment.",
    "add_compile_definitions(EDITED)",
    "add_test(NAME added-{number} COMMAND false)",
    "add_test(NAME added-{number} COMMAND cat ${{CMAKE_CURRENT_LIST_FILE}})",
)


def edited(text: bytes, kind: str, chance: random.Random) -> bytes:
    """Returns the text with one change, which often makes a test fail."""
    if kind == "cmake":
        return text + b"\n" + chance.choice(CMAKE_EDITS).format(number=chance.getrandbits(32)).encode() + b"\n"
    pattern = rb"[a-z<{]" if kind == "data" else rb" == | != |\b[1-8]\b"
    places = list(re.finditer(pattern, text))
    if not places or chance.random() < 0.2:
        return text + b"\n"
    place = chance.choice(places)
    new = {b" == ": b" != ", b" != ": b" == "}.get(place.group(), b"9")
    return text[: place.start()] + new + text[place.end() :]


def check_out(source: Path, checkout: Path) -> None:
    """Gives every file a new time, as git does."""
    shutil.rmtree(checkout, ignore_errors=True)
    shutil.copytree(source, checkout, symlinks=True, copy_function=shutil.copy)


def succeeds(line: str, folder: Path, **variables: str) -> bool:
    # json-c's tests would otherwise run under Valgrind.
    env = {**os.environ, "USE_VALGRIND": "0", **variables}
    return subprocess.run(line, shell=True, cwd=folder, env=env, capture_output=True).returncode == 0


def from_scratch(checkout: Path) -> Verdicts:
    if not succeeds("cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Debug && cmake --build build", checkout):
        return None
    succeeds(f"ctest --test-dir build --timeout {TIME_LIMIT} --output-junit results.xml", checkout)
    cases = ElementTree.parse(checkout / "build/results.xml").iter("testcase")
    words = {"run": "passed", "disabled": "skipped"}
    return {case.attrib["name"]: words.get(case.attrib["status"], "failed") for case in cases}


def with_reuse(checkout: Path, branch: str, counts: Counter[str]) -> Verdicts:
    store = str(checkout.with_name("store"))
    succeeds("xtask build -p debug --reuse --report report.json", checkout, XTASK_CACHE_DIR=store, BRANCH_NAME=branch)
    (package,) = json.loads((checkout / "report.json").read_text())["variants"][0]["packages"]
    counts["builds restored"] += package["restored-from"] is not None
    counts["failed builds"] += not package["tests"]
    for test in package["tests"]:
        counts["tests reused" if test.get("reused") else f"tests {test['verdict']}"] += 1
    return {test["name"]: test["verdict"] for test in package["tests"]} or None


def edit_and_compare(subject: Subject, project: Project, archives: Path, top: Path, edits: int, seed: int) -> None:
    source, checkout = top / "source", top / "checkout"
    project.unpack(archives, source)
    (source / "xtask.toml").write_text(f"[project.p]\ntest.timeout-each = '{TIME_LIMIT}s'\n")
    check_out(source, checkout)
    counts: Counter[str] = Counter()
    last = with_reuse(checkout, BRANCHES[0], counts)

    chance = random.Random(f"{seed} {subject.name}")
    while_green: dict[Path, bytes] = {}
    for number in range(edits):
        kind = chance.choice(("sources", "sources", "headers", "data", "data", "cmake"))
        file = chance.choice(subject.files(kind, source))
        original = file.read_bytes()
        while_green.setdefault(file, original)
        file.write_bytes(edited(original, kind, chance))
        check_out(source, checkout)
        expected = from_scratch(checkout)
        check_out(source, checkout)
        found = with_reuse(checkout, chance.choice(BRANCHES), counts)
        if found != expected:
            differing = sorted(set((found or {}).items()) ^ set((expected or {}).items()))
            sys.exit(f"error: {subject.name} differs after edit {number}, of {file.relative_to(source)}: {differing}")
        counts["edits that changed a verdict"] += expected != last
        last = expected
        # A red project soon goes back to its last green state, so that there are passes left to reuse and to break.
        if expected is not None and "failed" not in expected.values():
            while_green.clear()
        elif expected is None or chance.random() < 0.8:
            for changed, text in while_green.items():
                changed.write_bytes(text)
            while_green.clear()
    if not counts["tests reused"] + counts["builds restored"]:
        sys.exit(f"error: nothing of {subject.name} was reused")
    print(f"{subject.name}: {edits} edits agree; " + ", ".join(f"{n} {what}" for what, n in counts.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/compare.sh --edits", description=__doc__)
    parser.add_argument("--archives", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--count", type=int, default=67, help="edits of each project [default: 67]")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("names", nargs="*", metavar="PROJECT", help="[default: all three]")
    arguments = parser.parse_args()
    known = [subject.name for subject in SUBJECTS]
    if unknown := set(arguments.names) - set(known):
        parser.error(f"unknown project {unknown.pop()}; choose among {', '.join(known)}")
    projects = {project.name: project for project in PROJECTS}
    for subject in SUBJECTS:
        if subject.name in (arguments.names or known):
            with tempfile.TemporaryDirectory(prefix="xtask-edits-") as folder:
                project = projects[subject.name]
                edit_and_compare(subject, project, arguments.archives, Path(folder), arguments.count, arguments.seed)


if __name__ == "__main__":
    main()
