//! `stanchion-sandbox [--abi N] [--watch FILE] RULE... --restrict [RULE... --restrict] -- PROGRAM ARG...`
//!
//! Landlock binds only the calling thread and what it starts later. So this runs before Node has any threads.
//! With `--watch` it refuses nothing, and appends to FILE each call that the rules would have refused.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod code_files;
mod plan;

#[cfg(target_os = "linux")]
mod filter;
#[cfg(target_os = "linux")]
mod kernel;
#[cfg(target_os = "linux")]
mod ruleset;
#[cfg(target_os = "linux")]
mod watch;

use std::process::ExitCode;

#[cfg(not(target_os = "linux"))]
mod kernel {
    pub fn version() -> u8 {
        0
    }

    pub fn probe() {}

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
    if args == ["--probe"] {
        kernel::probe();
        return ExitCode::SUCCESS;
    }
    let problem = plan::parse(args).map_or_else(|problem| problem, |plan| kernel::launch(&plan));
    eprintln!("stanchion: {problem} [ERR_STANCHION_SANDBOX]");
    ExitCode::from(2)
}
