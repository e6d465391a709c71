"""The application, for `conan build`."""

from typing import Any

from conan import ConanFile
from conan.tools.cmake import CMake


class App(ConanFile):
    settings = "os", "compiler", "build_type", "arch"
    options: Any = {"power": ["ANY"]}
    requires = "kokkos/1.0", "spdlog/1.0", "googletest/1.0"
    generators = "CMakeToolchain"

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure({"POWER": str(self.options.power)}, build_script_folder="app")
        cmake.build()
        self.run("cmake --install . --prefix install && ctest --no-tests=error")
