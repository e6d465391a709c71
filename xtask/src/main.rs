fn main() -> std::process::ExitCode {
    cmake_xtask::main()
}
