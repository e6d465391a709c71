"""One edit in a project of 5,000 sources, under xtask and under Ninja alone."""

import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Sample, medians, own_peak_kilobytes, run
from synthetic import Row

LIBRARIES = 50
SOURCES_EACH = 100
HEADERS = 200


def write_project(folder: Path) -> None:
    (folder / "include").mkdir(parents=True)
    for number in range(HEADERS):
        (folder / f"include/h{number}.h").write_text(f"extern int h{number};\n")
    (folder / "include/all.h").write_text("".join(f'#include "h{number}.h"\n' for number in range(HEADERS)))
    lists = ["cmake_minimum_required(VERSION 3.22)", "project(large C)", "include_directories(include)"]
    for library in range(LIBRARIES):
        (folder / f"l{library}").mkdir()
        sources = [f"l{library}/s{number}.c" for number in range(SOURCES_EACH)]
        for number, source in enumerate(sources):
            (folder / source).write_text(f"#include <all.h>\nint f{library}_{number}(void) {{ return 0; }}\n")
        lists += [f"add_library(l{library} {' '.join(sources)})", f"link_libraries(l{library})"]
    (folder / "main.c").write_text("int main(void) { return 0; }\n")
    (folder / "CMakeLists.txt").write_text("\n".join([*lists, "add_executable(main main.c)", ""]))
    (folder / "xtask.toml").write_text("[project.large]\ngenerator = 'Ninja'\n")


def one_edit(top: Path, repeats: int) -> Iterator[Row]:
    ours, theirs = top / "large", top / "large-by-hand"
    env = {"XTASK_CACHE_DIR": str(top / "large.cache")}
    build = "xtask build --until build"
    write_project(ours)
    write_project(theirs)
    cold_time, cold_peak = own_peak_kilobytes(build, ours, env)
    by_hand = run("cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo && ninja -C build", theirs)
    yield "5,000 tiny sources, cold, run once", f"xtask {cold_time:.3g} s, CMake and Ninja {by_hand.wall:.3g} s"

    edits = itertools.count()

    def edit(folder: Path) -> None:
        with (folder / "l7/s7.c").open("a") as source:
            source.write(f"int edit{next(edits)};\n")

    def after_edit(line: str, folder: Path) -> Sample:
        edit(folder)
        return run(line, folder, env)

    attempts = {
        "xtask": partial(after_edit, build, ours),
        "Ninja": partial(after_edit, "ninja -C build", theirs),
    }
    found = medians(attempts, repeats * 3)
    yield "one edit in 5,000 sources", f"xtask {found['xtask'].wall:.3g} s, Ninja {found['Ninja'].wall:.3g} s"
    edit(ours)
    _, edit_peak = own_peak_kilobytes(build, ours, env)
    yield "own memory there", f"{edit_peak / 1000:.0f} MB for the edit, {cold_peak / 1000:.0f} MB when cold"
