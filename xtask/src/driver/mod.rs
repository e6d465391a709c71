//! The command lines of the tools that do the work, and the files that they leave behind.

pub mod autotools;
pub mod build_graph;
pub mod clang_tidy;
pub mod cmake;
pub mod coverage;
pub mod ctest;
pub mod debugger;
pub mod depfiles;
pub mod fetch_content;
pub mod file_api;
pub mod fortran;
pub mod logs;
pub mod nested_build;
pub mod ninja;
pub mod slurm;
pub mod trace;
