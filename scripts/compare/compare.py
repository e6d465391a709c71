"""Builds each project with xtask and with plain CMake, and prints whether their tests' verdicts agree."""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

from projects import PROJECTS, Project

Verdicts = dict[str, str]
BUILD_FAILED: Verdicts = {"(the build)": "failed"}
SANITIZE = "-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"
# Open MPI stays on this machine, and may run as root.
MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
# json-c's tests use Valgrind wherever it is installed, and ASan can't run under that.
NO_VALGRIND = {"USE_VALGRIND": "0"}
# CMake 4 refuses a minimum below 3.5, also in a script or in fetched content.
OLD_PROJECTS = {"CMAKE_POLICY_VERSION_MINIMUM": "3.5"}
MPI_LEAKS = ("MPI_Init", "mpi_init", "MPI_Finalize", "mpi_finalize", "libevent", "libpmix", "libhwloc")
HERE = Path(__file__).resolve().parent
CROSS_TOOLCHAIN = HERE / "aarch64.cmake"


@dataclass(frozen=True)
class Case:
    with_init: bool
    variant: str
    generator: str
    has_new_tools: bool

    def __str__(self) -> str:
        tools = "CMake 4" if self.has_new_tools else "CMake 3"
        return f"{'after init, ' * self.with_init}{self.variant}, {self.generator}, {tools}"


def cases(turn: int) -> list[Case]:
    """Both starts under both variants. They meet every generator and both CMakes, paired otherwise on each turn."""
    generators = ["Ninja", "Unix Makefiles", "Ninja Multi-Config"]
    starts = enumerate(itertools.product([False, True], ["release", "asan+ubsan"]))
    return [
        Case(init, variant, generators[(n + turn) % 3], (n + init + turn) % 2 == 1) for n, (init, variant) in starts
    ]


@dataclass(frozen=True)
class Trial:
    folder: Path
    env: dict[str, str]

    def run(self, *command: str | Path, inside: str, more_env: dict[str, str] | None = None) -> bool:
        with open(self.folder / f"{inside}.log", "a") as log:
            env = self.env | (more_env or {})
            return subprocess.run(command, cwd=self.folder / inside, env=env, stdout=log, stderr=log).returncode == 0

    def both_said(self, words: str) -> bool:
        return all(words in (self.folder / f"{side}.log").read_text() for side in ("xtask", "plain"))

    def with_xtask(self, variant: str, options: dict[str, str]) -> Verdicts:
        """Runs as usual, then saves that with `--reuse`, and then restores it. All three runs must agree."""
        arguments = ["--preset", variant, *(f"-D{name}={value}" for name, value in options.items())]
        usual = self.build(*arguments)
        saved = self.build(*arguments, "--reuse")
        self.run("xtask", "clean", inside="xtask")
        for name, verdicts in (("saved", saved), ("restored", self.build(*arguments, "--reuse"))):
            if verdicts != usual:
                return verdicts | {f"(when {name} with --reuse)": "another result"}
        return usual

    def reused(self) -> str:
        """Says how much the last run has reused."""
        [variant] = json.loads((self.folder / "report.json").read_text())["variants"]
        is_restored = any(package["restored-from"] for package in variant["packages"])
        return f"{'the build and ' * is_restored}{variant['tests']['reused']} reused"

    def build(self, *arguments: str) -> Verdicts:
        report = self.folder / "report.json"
        has_passed = self.run("xtask", "build", "--report", report, *arguments, inside="xtask")
        packages = (package for row in json.loads(report.read_text())["variants"] for package in row["packages"])
        verdicts = {test["name"]: test["verdict"] for package in packages for test in package["tests"]}
        return verdicts if has_passed or "failed" in verdicts.values() else BUILD_FAILED

    def with_cmake(self, project: Project, case: Case, options: dict[str, str], has_mpi: bool) -> Verdicts:
        """Does by hand what the manual says of leaks: none are sought while building, and MPI's own are suppressed."""
        build_type, build = "Release" if case.variant == "release" else "RelWithDebInfo", self.folder / "plain-build"
        names = ("CFLAGS", "CXXFLAGS", "FFLAGS", "LDFLAGS") if case.variant != "release" else ()
        settings = options | {"CMAKE_BUILD_TYPE": build_type, "CMAKE_INSTALL_PREFIX": str(self.folder / "plain-prefix")}
        configure = ["cmake", "-S", ".", "-B", str(build), "-G", case.generator]
        configure += [f"-D{name}={value}" for name, value in settings.items()]
        configure += ["--toolchain", str(CROSS_TOOLCHAIN)] if project.is_cross else []
        configure += ["--preset", project.cmake_preset] if project.cmake_preset else []
        compile = ["cmake", "--build", str(build), "--config", build_type, "--parallel", str(os.cpu_count())]
        compile += ["--target", *project.targets] if project.targets else []
        install = ["true"] if project.targets else ["cmake", "--install", str(build), "--config", build_type]
        flags = dict.fromkeys(names, SANITIZE) | {"ASAN_OPTIONS": "detect_leaks=0"}
        if not all(self.run(*step, inside="plain", more_env=flags) for step in (configure, compile, install)):
            return BUILD_FAILED
        results = self.folder / "plain.xml"
        choice = ["-R", project.tests] if project.tests else []
        suppressions = self.folder / "mpi.supp"
        suppressions.write_text("".join(f"leak:{name}\n" for name in MPI_LEAKS))
        leaks = {"LSAN_OPTIONS": f"suppressions={suppressions}:fast_unwind_on_malloc=0"} if has_mpi else {}
        ctest = ["ctest", "--test-dir", str(build), "-C", build_type, "--output-junit", str(results), *choice]
        self.run(*ctest, inside="plain", more_env=leaks)
        words = {"run": "passed", "fail": "failed", "notrun": "skipped", "disabled": "skipped"}
        tests = ElementTree.parse(results).iter("testcase") if results.exists() else ()
        return {test.attrib["name"]: words[test.attrib["status"]] for test in tests}


def compare(project: Project, case: Case, trial: Trial, archives: Path) -> tuple[Verdicts, Verdicts]:
    for copy in ("xtask", "plain"):
        project.unpack(archives, trial.folder / copy)
    source, options = trial.folder / "xtask", dict(project.options)
    table = {}
    if case.with_init:
        trial.run("xtask", "init", inside="xtask")
        [table] = tomllib.loads((source / "xtask.toml").read_text())["project"].values()
    chosen = dict.fromkeys(table.get("options", {}), "ON")
    own = [f"generator = '{case.generator}'"]
    if project.targets:
        own += [f"targets = {list(project.targets)}", "install = false", f"test.filter = '{project.tests}'"]
    if project.is_cross:
        own += ["toolchain = 'aarch64'", f"[toolchain.aarch64]\nfile = '{CROSS_TOOLCHAIN}'"]
    (source / "xtask.local.toml").write_text("\n".join(["[preset.own]", *own]))
    variant = "+".join([f"cmake:{project.cmake_preset}"] * bool(project.cmake_preset) + [case.variant, "own"])
    return trial.with_xtask(variant, options), trial.with_cmake(project, case, chosen | options, "mpi" in table)


def as_dependencies(case: Case, trial: Trial, archives: Path) -> tuple[Verdicts, Verdicts]:
    """Plain CMake has no part in this: the consumer's one test must pass."""
    shutil.copytree(HERE / "consumer", trial.folder / "xtask")
    for name in tomllib.loads((HERE / "consumer/xtask.toml").read_text())["dependency"]:
        Project(name).unpack(archives, trial.folder / name)
    (trial.folder / "xtask/xtask.local.toml").write_text(f"[preset.own.for]\nprojects.generator = '{case.generator}'")
    return trial.with_xtask(f"{case.variant}+own", {}), {"consumer": "passed"}


def describe(ours: Verdicts, theirs: Verdicts) -> str:
    if ours == theirs:
        counts = (f"{list(ours.values()).count(verdict)} {verdict}" for verdict in sorted(set(ours.values())))
        return "BOTH BUILDS FAIL" if ours == BUILD_FAILED else "agree: " + (", ".join(counts) or "no tests")
    names = sorted(name for name in ours.keys() | theirs.keys() if ours.get(name) != theirs.get(name))
    return "DIFFER: " + "; ".join(f"{name} is {ours.get(name)}, and not {theirs.get(name)}" for name in names[:3])


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/compare.sh", description=__doc__)
    parser.add_argument("--archives", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--new-tools", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("projects", nargs="*", metavar="PROJECT", help="a name, or `consumer` [default: all]")
    arguments = parser.parse_args()
    everything = [*PROJECTS, Project("consumer")]
    if unknown := set(arguments.projects) - {project.name for project in everything}:
        parser.error(f"unknown project {unknown.pop()}")
    chosen = [project for project in everything if project.name in (arguments.projects or [project.name])]
    # A missing source should show now, and not after half an hour.
    for project in (project for project in chosen if project in PROJECTS):
        project.fetch(arguments.archives)

    top, has_agreed = Path(tempfile.mkdtemp(prefix="xtask-compare-")), True
    local_github = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.file://{top}/github/.insteadOf",
        "GIT_CONFIG_VALUE_0": "https://github.com/",
    }
    for project in chosen:
        for upstream in project.upstreams:
            upstream.create(arguments.archives, top / "github")
        test_verdicts: set[str] = set()
        for number, case in enumerate(cases(everything.index(project))):
            path = f"{arguments.new_tools}:" * case.has_new_tools + os.environ["PATH"]
            env = os.environ | MPI | NO_VALGRIND | local_github | {"PATH": path, "XTASK_CACHE_DIR": str(top / "cache")}
            # The consumer goes without it, as xtask sees to that for dependencies.
            if case.has_new_tools and project in PROJECTS:
                env |= OLD_PROJECTS
            # qemu can't map the sanitizers' shadow memory in reasonable time.
            if project.is_cross:
                case = replace(case, variant="release")
            trial = Trial(top / f"{project.name}-{number}", env)
            if project.name == "consumer":
                case = replace(case, with_init=False)
                ours, theirs = as_dependencies(case, trial, arguments.archives)
            else:
                ours, theirs = compare(project, case, trial, arguments.archives)
            if ours == theirs == BUILD_FAILED and project.own_error and trial.both_said(project.own_error):
                ours = theirs = {"(the build)": f'stopped by "{project.own_error}"'}
            print(f"{project.name} ({case}): {describe(ours, theirs)}; {trial.reused()}", flush=True)
            if ours == theirs != BUILD_FAILED:
                shutil.rmtree(trial.folder)
            else:
                has_agreed = False
            test_verdicts.update(theirs.values())
        if test_verdicts and "passed" not in test_verdicts and not project.own_error:
            print(f"{project.name}: NO TEST PASSES, so the agreement shows nothing", flush=True)
            has_agreed = False
    if not has_agreed:
        sys.exit(f"The logs of what didn't agree are in {top}")
    shutil.rmtree(top)


if __name__ == "__main__":
    main()
