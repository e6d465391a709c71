use super::{checkout, sorted};
use crate::support::plans::Planned;

#[test]
fn the_plan_is_the_workflow() {
    let plan = checkout("kokkos-kernels").json("plan -j 4");
    let [variant] = &plan["variants"].as_array().unwrap()[..] else { panic!("{plan}") };
    let (kokkos, kernels) =
        (Planned::of(variant, "kokkos"), Planned::of(variant, "kokkos-kernels"));
    assert!(
        kokkos.0["source"]
            .as_str()
            .unwrap()
            .starts_with("https://github.com/kokkos/kokkos.git at 4.4.01")
    );
    assert_eq!(
        kokkos.options_of(&["Kokkos", "CMAKE_CXX_STANDARD", "CMAKE_BUILD_TYPE"]),
        sorted(
            "Kokkos_ENABLE_SERIAL=ON CMAKE_CXX_STANDARD=17 Kokkos_ENABLE_COMPILER_WARNINGS=ON
             Kokkos_ENABLE_DEBUG_BOUNDS_CHECK:BOOL=OFF Kokkos_ENABLE_TESTS=OFF
             Kokkos_ENABLE_DEPRECATED_CODE_4=OFF CMAKE_BUILD_TYPE=RelWithDebInfo"
        )
    );
    assert_eq!(
        kernels.options_of(&["Kokkos", "CMAKE_BUILD_TYPE"]),
        sorted(
            "CMAKE_BUILD_TYPE=RelWithDebInfo KokkosKernels_ENABLE_TESTS=ON
             KokkosKernels_ENABLE_EXAMPLES:BOOL=ON KokkosKernels_INST_COMPLEX_DOUBLE=OFF
             KokkosKernels_INST_DOUBLE=ON KokkosKernels_INST_COMPLEX_FLOAT=OFF
             KokkosKernels_INST_FLOAT=OFF KokkosKernels_INST_LAYOUTLEFT:BOOL=ON
             KokkosKernels_INST_LAYOUTRIGHT:BOOL=OFF KokkosKernels_INST_OFFSET_INT=ON
             KokkosKernels_INST_OFFSET_SIZE_T=OFF"
        )
    );
    assert_eq!(kernels.options()["CMAKE_PREFIX_PATH"], kokkos.prefix());
    let flags = "-fsanitize=address -fsanitize=undefined -fno-sanitize=signed-integer-overflow \
                 -fno-sanitize=vptr -fno-sanitize-recover=all";
    for package in [&kokkos, &kernels] {
        assert_eq!(
            package.variable("configure", "CXXFLAGS"),
            format!("{flags} -fno-omit-frame-pointer")
        );
        assert_eq!(package.variable("configure", "LDFLAGS"), flags);
        assert!(package.line("build", "cmake").ends_with("--parallel 4"));
    }
    assert_eq!((kokkos.commands("install").count(), kernels.commands("install").count()), (1, 0));
    assert!(
        kernels
            .line("test", "ctest")
            .ends_with("--output-on-failure --no-tests=ignore -j 4 --timeout 7200")
    );
    assert!(kernels.variable("test", "UBSAN_OPTIONS").ends_with(":print_stacktrace=1"));
}

#[test]
#[ignore = "builds Kokkos and some of Kokkos Kernels' tests"]
fn it_runs_on_the_real_kokkos_and_kernels() {
    let sandbox = checkout("kokkos-kernels").with_shared_store();
    let bundle = sandbox.kokkos_4_4();
    let fewer = "-D KokkosKernels_ENABLE_ALL_COMPONENTS=OFF -D KokkosKernels_ENABLE_EXAMPLES=OFF \
                 -D KokkosKernels_ADD_DEFAULT_ETI=OFF";
    let run = sandbox.ok(&format!(
        "build --preset sanitizers+debug --source kokkos={bundle}/kokkos --source \
         kokkos-kernels={bundle}/kokkos-kernels {fewer}"
    ));
    assert_eq!(run.tests("passed"), ["common_serial"]);
}
