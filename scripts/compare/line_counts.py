"""Measures real projects' coverage with xtask and by hand, and fails if any line's count differs."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from projects import PROJECTS

NAMES = ["cjson", "tinyxml2"]
BUILD = "cmake -S . -B by-hand -G Ninja -DCMAKE_BUILD_TYPE=Debug && ninja -C by-hand && ctest --test-dir by-hand"
# Given several programs at once, llvm-cov adds up the counts of all their `main`s. So it gets one at a time.
BY_HAND = {
    "gcc": f"""
        export CC=gcc CXX=g++ CFLAGS=--coverage CXXFLAGS=--coverage
        {BUILD}
        lcov --quiet --capture --initial --directory by-hand --output-file zeros.info
        lcov --quiet --capture --directory by-hand --output-file counts.info
        cat zeros.info counts.info > by-hand.info""",
    "clang": f"""
        export CC=clang-19 CXX=clang++-19 CFLAGS='-fprofile-instr-generate -fcoverage-mapping'
        export CXXFLAGS="$CFLAGS" LLVM_PROFILE_FILE="$PWD/profiles/%p-%m.profraw"
        {BUILD}
        for profile in profiles/*.profraw; do
            id=$(llvm-profdata-19 show --binary-ids "$profile" | tail -n 1)
            mkdir -p "by-id/$id" && mv "$profile" "by-id/$id"
        done
        touch none.proftext
        find by-hand -name CMakeFiles -prune -o -type f \\( -executable -o -name '*.a' \\) -print | while read -r it; do
            id=$(readelf --notes "$it" | sed -n 's/.*Build ID: //p')
            llvm-profdata-19 merge -o it.profdata none.proftext $(find "by-id/${{id:-none}}" -type f || true)
            llvm-cov-19 export -format=lcov -instr-profile it.profdata "$it" >> by-hand.info
        done""",
}


def read_lcov(file: Path, source: Path) -> Counter[tuple[str, int]]:
    """Returns the count of each line of the files in `source`, apart from generated ones."""
    counts: Counter[tuple[str, int]] = Counter()
    path = source
    for row in file.read_text().splitlines():
        if row.startswith("SF:"):
            path = Path(row[3:]).resolve()
        elif row.startswith("DA:") and path.is_relative_to(source) and not path.is_relative_to(source / "by-hand"):
            line, count = row[3:].split(",")[:2]
            counts[str(path.relative_to(source)), int(line)] += int(count)
    return counts


def run(line: str, folder: Path) -> None:
    env = {**os.environ, "XTASK_CACHE_DIR": str(folder.parent / "cache")}
    result = subprocess.run(["sh", "-ec", line], cwd=folder, env=env, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{result.stdout[-2000:]}{result.stderr[-2000:]}\n`{line}` failed in {folder}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/compare.sh --coverage", description=__doc__)
    parser.add_argument("--archives", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    agree = True
    for project in (project for project in PROJECTS if project.name in NAMES):
        for compiler, by_hand in BY_HAND.items():
            with tempfile.TemporaryDirectory(prefix="xtask-coverage-") as top:
                ours, theirs = Path(top).resolve() / "ours", Path(top).resolve() / "hand"
                project.unpack(arguments.archives, ours)
                project.unpack(arguments.archives, theirs)
                run(f"xtask build --preset {compiler}+debug+coverage", ours)
                run(by_hand, theirs)
                found = read_lcov(ours / f"build/{compiler}_debug_coverage/coverage/lcov.info", ours)
                expected = read_lcov(theirs / "by-hand.info", theirs)
            differing = sorted(set(found.items()) ^ set(expected.items()))
            covered = sum(count > 0 for count in expected.values())
            print(f"{project.name}, {compiler}: {covered} of {len(expected)} lines ran, {len(differing)} differences")
            for (file, line), count in differing[:10]:
                print(f"  {file}:{line}: {count}, of xtask's {found.get((file, line))}")
            agree = agree and covered > 0 and not differing
    sys.exit(0 if agree else 1)


if __name__ == "__main__":
    main()
