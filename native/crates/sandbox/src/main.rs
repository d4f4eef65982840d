//! `stanchion-sandbox RULE... --restrict [RULE... --restrict] -- PROGRAM ARG...`
//!
//! Landlock binds only the calling thread and what it starts later. So this runs before Node has any threads.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod code_files;
#[cfg(target_os = "linux")]
mod kernel;
mod plan;

use std::process::ExitCode;

#[cfg(not(target_os = "linux"))]
mod kernel {
    pub fn version() -> i64 {
        0
    }

    pub fn launch(_: &crate::plan::Plan) -> String {
        "The sandbox needs Landlock, which only Linux has. Leave out --sandbox.".into()
    }
}

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    if args == ["--version"] {
        println!("{}", kernel::version());
        return ExitCode::SUCCESS;
    }
    let problem = plan::parse(args).map_or_else(|problem| problem, |plan| kernel::launch(&plan));
    eprintln!("stanchion: {problem} [ERR_STANCHION_SANDBOX]");
    ExitCode::from(2)
}
