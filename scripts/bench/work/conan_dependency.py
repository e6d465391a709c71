"""One recipe for all four dependencies, exported under each one's name."""

import os

from conan import ConanFile
from conan.tools.cmake import CMake, cmake_layout

OPTIONS = {
    "fmt": {"FMT_TEST": "OFF", "FMT_DOC": "OFF"},
    "spdlog": {"SPDLOG_FMT_EXTERNAL": "ON", "SPDLOG_BUILD_EXAMPLE": "OFF"},
}


class Dependency(ConanFile):
    package_type = "static-library"
    settings = "os", "compiler", "build_type", "arch"
    generators = "CMakeToolchain"

    def requirements(self) -> None:
        if self.name == "spdlog":
            self.requires("fmt/1.0", transitive_headers=True)

    def layout(self) -> None:
        cmake_layout(self)

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure(OPTIONS.get(self.name), build_script_folder=os.path.join(os.environ["SOURCES"], self.name))
        cmake.build()

    def package(self) -> None:
        CMake(self).install()

    def package_info(self) -> None:
        # Consumers use the package files that the dependency itself installs.
        self.cpp_info.builddirs = ["."]
