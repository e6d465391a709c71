"""clang-tidy on Blosc, under xtask and under run-clang-tidy. Both start from a finished build."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from daily import BLOSC, check_out
from measure import Sample, medians, run
from synthetic import Row

# Blosc passes these checks. The analyzer takes most of the time, as it does in most projects.
CONFIGURATION = "Checks: '-*,clang-analyzer-cplusplus.*,clang-analyzer-core.builtin.*,bugprone-use-after-move'\n"
OURS = "xtask build --preset tidy --until build"
THEIRS = "run-clang-tidy-19 -quiet -j $(nproc) -p build/tidy/blosc"


def cases(top: Path, archives: Path, repeats: int) -> Iterator[Row]:
    folder = top / "tidy"
    store = top / "tidy.cache"
    check_out(BLOSC, folder, archives)
    (folder / ".clang-tidy").write_text(CONFIGURATION)

    def ours() -> Sample:
        return run(f"{OURS} 2> status", folder, {"XTASK_CACHE_DIR": str(store)})

    def cold() -> Sample:
        shutil.rmtree(store / "v1/reuse-1")
        return ours()

    ours()
    found = medians({"cold": cold, "unchanged": ours, "theirs": lambda: run(THEIRS, folder)}, repeats)
    theirs = found["theirs"].wall
    yield "clang-tidy, cold", f"xtask {found['cold'].wall:.3g} s, run-clang-tidy {theirs:.3g} s"
    unchanged = found["unchanged"].wall
    yield "clang-tidy, no change", f"xtask {unchanged:.3g} s, {theirs / unchanged:.0f} times faster"
    for file in (BLOSC.source, "blosc/fastcopy.h"):
        with (folder / file).open("a") as opened:
            opened.write("extern int edited;\n")
        seconds = ours().wall
        counts = re.findall(r"Checked blosc: (.*)", (folder / "status").read_text())
        yield f"clang-tidy, an edit to {file}", f"{seconds:.3g} s with the build; {counts[0]}"
