"""A row of commits to fmt, each built and tested on a fresh CI runner."""

import hashlib
import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import Sample, medians, run
from synthetic import Row

MANIFEST = "[project.fmt]\ngenerator = 'Ninja'\ntest.jobs = 'auto'\n"
BUILD = "xtask build --preset release"
TREE = "build/release/fmt"
CI_SCRIPT = """
cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX=build/install \\
    -DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
cmake --build build -j $(nproc) && cmake --install build && ctest --test-dir build -j $(nproc)"""
BUNDLED_GTEST = Path(__file__).parents[1] / "fetch/fmt-gtest.cmake"

# Each commit adds a line to one file. All but the README's change the programs that are made from the file.
COMMITS = {
    "no change": ("README.rst", ""),
    "a README edit": ("README.rst", "One more line.\n"),
    "one test's source": ("test/color-test.cc", "TEST(color_test, added) { EXPECT_EQ(1, 1); }\n"),
    "one library source": ("src/os.cc", "int added_to_os() { return 1; }\n"),
    "one central header": ("include/fmt/core.h", '#ident "added"\n'),
}


class Runners:
    def __init__(self, top: Path) -> None:
        self.top = top / "fresh-runner"
        self.source = self.top / "source"
        shutil.copytree(top / "sources/fmt", self.source)
        shutil.copytree(top / "sources/googletest", self.source / "test/gtest")
        shutil.copy(BUNDLED_GTEST, self.source / "test/gtest/CMakeLists.txt")
        self.edits: dict[str, str] = {}
        self.warm = self.top / "warm"

    def check_out(self, name: str) -> Path:
        """Gives every file a new time, as git does."""
        checkout = self.top / name
        shutil.rmtree(checkout, ignore_errors=True)
        shutil.copytree(self.source, checkout, copy_function=shutil.copy)
        (checkout / "xtask.toml").write_text(MANIFEST)
        for file, text in self.edits.items():
            append(checkout / file, text)
        return checkout

    def xtask(self, name: str, flags: str, is_cold: bool = False) -> Sample:
        """The store is kept, as by a CI system's cache, but not what it remembers of the machine."""
        store = self.top / f"{name}.cache"
        shutil.rmtree(store if is_cold else store / "v1/hosts", ignore_errors=True)
        return run(f"{BUILD} {flags}", self.check_out(name), {"XTASK_CACHE_DIR": str(store)})

    def ccache(self) -> Sample:
        return run(CI_SCRIPT, self.check_out("ccache"), {"CCACHE_DIR": str(self.top / "ccache.cache")})

    def programs(self) -> dict[str, bytes]:
        """Returns a checksum of each test's program in the warm tree."""
        listing = subprocess.check_output(["ctest", "--test-dir", self.warm / TREE, "--show-only=json-v1"])
        tests = json.loads(listing)["tests"]
        return {test["name"]: hashlib.sha256(Path(test["command"][0]).read_bytes()).digest() for test in tests}

    def floor(self, file: str, text: str) -> float:
        """Times Ninja in a warm tree, and then only the tests whose programs have changed."""
        before = self.programs()
        if text:
            append(self.warm / file, text)
        seconds = run(f"ninja -C {TREE} -j $(nproc)", self.warm).wall
        changed = "|".join(name for name, checksum in self.programs().items() if checksum != before[name])
        if changed:
            seconds += run(f"ctest --test-dir {TREE} -j $(nproc) -R '^({changed})$'", self.warm).wall
        return seconds


def append(file: Path, text: str) -> None:
    with file.open("a") as opened:
        opened.write(text)


def commits(top: Path, repeats: int) -> Iterator[Row]:
    runners = Runners(top)
    cold = medians(
        {
            "without": lambda: runners.xtask("warm", "", is_cold=True),
            "with": lambda: runners.xtask("reuse", "--reuse", is_cold=True),
        },
        repeats,
    )
    plain, saving = cold["without"], cold["with"]
    yield "fmt, cold", f"{plain.wall:.3g} s, and {plain.cpu:.3g} s of CPU"
    yield "fmt, cold with --reuse", f"{saving.wall / plain.wall:.3f} x the time, {saving.cpu / plain.cpu:.3f} x the CPU"
    runners.ccache()
    for name, (file, text) in COMMITS.items():
        runners.edits[file] = runners.edits.get(file, "") + text
        ours = runners.xtask("reuse", "--reuse").wall
        script = runners.ccache().wall
        floor = runners.floor(file, text)
        yield f"fmt, {name}", f"xtask {ours:.3g} s, warm ccache {script:.3g} s, floor {floor:.3g} s"
