//! What stands for the supervisor on a system whose kernel can't observe.

use std::process::ExitCode;

pub fn serve() -> Option<ExitCode> {
    None
}

pub fn obstacle() -> Option<String> {
    Some("it needs Linux on x86-64 or aarch64".into())
}
