"""One test after an edit to its source, under xtask and typed by hand."""

import itertools
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from measure import Sample, medians, run
from synthetic import Row

REPOSITORY = Path(__file__).parents[2]
# Debian strips the compressors that Blosc bundles.
BLOSC_MANIFEST = """[project.blosc]
options = { DEACTIVATE_LZ4 = true, DEACTIVATE_ZLIB = true, DEACTIVATE_ZSTD = true, BUILD_FUZZERS = false }
"""


@dataclass(frozen=True)
class Case:
    project: str
    source: str
    target: str
    test: str


HEAT = Case("heat", "examples/heat/tests/plate_test.cpp", "heat-tests", "Plate")
BLOSC = Case("blosc", "tests/test_api.c", "test_api", "^test_api$")


def check_out(case: Case, folder: Path, archives: Path) -> None:
    folder.mkdir()
    if case == BLOSC:
        run(f"tar -xf {archives}/blosc --strip-components=1", folder)
        (folder / "xtask.toml").write_text(BLOSC_MANIFEST)
        return
    for part in ("examples/heat", "scripts/fetch"):
        shutil.copytree(REPOSITORY / part, folder / part)
    shutil.copy(REPOSITORY / "xtask.toml", folder)


def one_test(top: Path, archives: Path, repeats: int) -> Iterator[Row]:
    env = {"XTASK_CACHE_DIR": str(top / "daily.cache")}
    edits = itertools.count()

    def after_edit(line: str, source: Path, folder: Path) -> Sample:
        with (folder / source).open("a") as opened:
            opened.write(f"int edit{next(edits)};\n")
        return run(line, folder, env)

    for case in (HEAT, BLOSC):
        tree = f"build/default/{case.project}"
        lines = {
            "xtask": f"xtask test '{case.test}'",
            "by hand": f"ninja -C {tree} {case.target} && ctest --test-dir {tree} -R '{case.test}' --no-tests=error",
        }
        edited = {}
        unchanged = {}
        for number, (name, line) in enumerate(lines.items()):
            # xtask sets up both folders, so that they compile alike.
            folder = top / f"{case.project}-{number}"
            check_out(case, folder, archives)
            run(f"xtask build --until install && {line}", folder, env)
            edited[name] = partial(after_edit, line, Path(case.source), folder)
            unchanged[name] = partial(run, line, folder, env)
        for title, attempts in (("after an edit", edited), ("with no edit", unchanged)):
            found = medians(attempts, repeats * 3)
            times = ", ".join(f"{name} {sample.wall:.3f} s" for name, sample in found.items())
            yield f"one test of {case.project}, {title}", times
