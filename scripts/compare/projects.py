"""The real projects, each with what its own README says to set."""

import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

FETCH = Path(__file__).parents[1] / "fetch/debian.sh"


@dataclass(frozen=True)
class Project:
    name: str
    suite: str = "bookworm"
    options: dict[str, str] = field(default_factory=dict)
    # Of a large project, only these are built, and only the tests that match are run.
    targets: tuple[str, ...] = ()
    tests: str = ""
    cmake_preset: str = ""
    # Two failed builds agree only when both print this.
    own_error: str = ""
    # Debian strips these from the archive. CMakeLists.txt names them but never compiles them here, so empty ones do.
    stripped: tuple[str, ...] = ()
    # The project fetches these by itself.
    upstreams: tuple["Upstream", ...] = ()
    # It is built for aarch64, and its tests run under qemu.
    is_cross: bool = False

    def fetch(self, archives: Path) -> Path:
        archive = archives / self.name
        archives.mkdir(parents=True, exist_ok=True)
        if not archive.exists() and subprocess.run([FETCH, f"{self.name}/{self.suite}", archive]).returncode != 0:
            sys.exit(f"error: the source of {self.name} in Debian {self.suite} can't be had; name the other projects")
        return archive

    def unpack(self, archives: Path, folder: Path) -> None:
        archive = self.fetch(archives)
        folder.mkdir(parents=True)
        subprocess.run(["tar", "-xf", archive, "-C", folder, "--strip-components=1", "--no-same-owner"], check=True)
        for name in self.stripped:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).touch()
        if self.name == "fmtlib":
            Project("googletest").unpack(archives, folder / "test/gtest")
            shutil.copy(FETCH.with_name("fmt-gtest.cmake"), folder / "test/gtest/CMakeLists.txt")


@dataclass(frozen=True)
class Upstream:
    """A repository on GitHub, which a local one stands in for. Without a source, that holds an empty CMakeLists.txt."""

    path: str
    tag: str = "unused"
    source: Project | None = None

    def create(self, archives: Path, github: Path) -> None:
        folder = github / self.path
        if self.source:
            self.source.unpack(archives, folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "CMakeLists.txt").touch()
        author = ["-c", "user.name=compare", "-c", "user.email=compare@example.org"]
        for words in (["init", "-b", "main"], ["add", "-A"], [*author, "commit", "-m", "Import"], ["tag", self.tag]):
            subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)


PROJECTS = [
    Project("cjson"),
    Project(
        "cminpack",
        options={"BUILD_EXAMPLES_FORTRAN": "ON", "USE_BLAS": "OFF"},
        own_error="The LOCATION property may not be read",
    ),
    Project("cmocka", options={"UNIT_TESTING": "ON"}),
    Project(
        "dune-common",
        options={"DUNE_ENABLE_PYTHONBINDINGS": "OFF"},
        targets=("mpihelpertest",),
        tests="^mpihelpertest(-mpi-2)?$",
    ),
    # Its archive lacks the submodule that its MPI program needs.
    Project("ffindex", options={"HAVE_MPI": "OFF"}),
    Project(
        "highway",
        options={"HWY_SYSTEM_GTEST": "ON", "HWY_ENABLE_CONTRIB": "OFF"},
        targets=("base_test",),
        tests="^BaseTest",
    ),
    Project("json-c"),
    Project("libdivide", targets=("tester",), tests="^tester$"),
    Project(
        "libsecp256k1",
        suite="trixie",
        options={f"SECP256K1_BUILD_{part}": "OFF" for part in ("TESTS", "EXHAUSTIVE_TESTS", "BENCHMARK")},
        cmake_preset="dev-mode",
    ),
    Project("libsoxr"),
    Project("libyaml"),
    Project("muparser"),
    Project("paryfor", own_error="cannot specify -static with -fsanitize=address"),
    Project("tinyxml2"),
    Project("zlib", suite="trixie", stripped=("win32/zlib1.rc",)),
    Project("dcm2niix", suite="trixie", options={"USE_STATIC_RUNTIME": "OFF"}),
    Project(
        "fast-float",
        options={"FASTFLOAT_TEST": "ON"},
        targets=("example_test", "powersoffive_hardround"),
        tests="^(example_test|powersoffive_hardround)$",
        upstreams=(
            Upstream("onqtam/doctest.git", "v2.4.9", Project("doctest")),
            Upstream("fastfloat/supplemental_test_files.git"),
        ),
    ),
    Project(
        "fmtlib",
        options={"FMT_DOC": "OFF"},
        targets=("args-test", "color-test"),
        tests="^(args|color)-test$",
        is_cross=True,
    ),
    Project("nlopt", options={"NLOPT_GUILE": "OFF", "NLOPT_OCTAVE": "OFF", "PYTHON_EXECUTABLE": "/usr/bin/python3"}),
    Project("mctc-lib", suite="trixie"),
]
