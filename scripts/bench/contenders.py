"""The five ways to build, install and test the same application."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from measure import Sample, run

Variant = tuple[str, int]
ONE: list[Variant] = [("Release", 1)]
EIGHT: list[Variant] = [(build_type, power) for build_type in ("Debug", "Release") for power in (1, 2, 3, 4)]
PACKAGES = ("kokkos", "fmt", "spdlog", "googletest")


def each(line: str) -> Callable[[Sequence[Variant], bool], str]:
    return lambda variants, _: "\n".join(line.format(type=build_type, power=power) for build_type, power in variants)


def xtask(variants: Sequence[Variant], with_ccache: bool) -> str:
    extra = "+ccache" if with_ccache else ""
    return "xtask build" + "".join(f" -p {build_type.lower()}+power={power}{extra}" for build_type, power in variants)


LINES = {
    "xtask": xtask,
    "shell script": each("bash ci.sh {type} {power}"),
    "superbuild": each("(cd superbuild && BUILD_TYPE={type} POWER={power} cmake --workflow --preset ci)"),
    "Conan": each(
        "conan build . --build=missing -s build_type={type} -o '&:power={power}' -of build/{type}-{power}"
        " -c tools.cmake.cmaketoolchain:generator=Ninja"
    ),
    "colcon": each(
        'where="--paths $SOURCES/* app --build-base build/{type}-{power} --install-base build/install-{type}-{power}"\n'
        "colcon build $where --cmake-args -GNinja -DCMAKE_BUILD_TYPE={type} -DPOWER={power}\n"
        "colcon test $where --packages-select app --return-code-on-test-failure"
    ),
}


@dataclass(frozen=True)
class Contender:
    name: str
    top: Path

    @property
    def checkout(self) -> Path:
        return self.top / self.name.replace(" ", "-")

    def run(self, line: str, with_ccache: bool = False) -> Sample:
        cache = self.checkout.with_suffix(".cache")
        env = {"SOURCES": str(self.top / "sources"), "XTASK_CACHE_DIR": str(cache), "CONAN_HOME": str(cache)}
        if with_ccache:
            env["CCACHE_DIR"] = str(self.checkout.with_suffix(".ccache"))
        if with_ccache and self.name != "xtask":
            env |= {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache", "CCACHE_BASEDIR": str(self.top), "CCACHE_NOHASHDIR": "1"}
        return run(line, self.checkout, env)

    def check_out(self) -> None:
        shutil.rmtree(self.checkout, ignore_errors=True)
        shutil.copytree(Path(__file__).parent / "work", self.checkout)
        (self.checkout / "archives").symlink_to(self.top / "archives")
        if self.name == "xtask":
            shutil.copy(self.top / "xtask.lock", self.checkout)

    def start_cold(self) -> None:
        """As after cloning on a new machine, where the sources are on the disk and nothing is built."""
        self.check_out()
        shutil.rmtree(self.checkout.with_suffix(".cache"), ignore_errors=True)
        if self.name == "xtask":
            # To learn what spdlog fetches, this builds fmt beneath it.
            self.run('xtask fetch && rm -rf "$XTASK_CACHE_DIR"/v1/entries "$XTASK_CACHE_DIR"/v1/records')
        if self.name == "Conan":
            exports = "".join(f"\nconan export conan_dependency.py --name {name} --version 1.0" for name in PACKAGES)
            self.run(f"conan profile detect\nconan remote remove '*'{exports}")

    def build(self, variants: Sequence[Variant] = ONE, with_ccache: bool = False) -> Sample:
        return self.run(LINES[self.name](variants, with_ccache), with_ccache)

    def build_cold(self, variants: Sequence[Variant] = ONE, with_ccache: bool = False) -> Sample:
        self.start_cold()
        return self.build(variants, with_ccache)


def prepare(top: Path, archives: Path) -> dict[str, Contender]:
    (top / "archives").symlink_to(archives)
    for name in PACKAGES:
        strip = (
            "--strip-components=2 --wildcards --no-wildcards-match-slash '*/kokkos'"
            if name == "kokkos"
            else "--strip-components=1"
        )
        run(f"mkdir -p sources/{name} && tar -xf archives/{name} -C sources/{name} {strip}", top)
    shutil.copy(Path(__file__).parent / "work/xtask.toml", top)
    shutil.copytree(Path(__file__).parent / "work/app", top / "app")
    run("xtask fetch", top, {"XTASK_CACHE_DIR": str(top / "first.cache")})
    return {name: Contender(name, top) for name in LINES}
