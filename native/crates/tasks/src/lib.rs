//! Ends blocked and runaway native work without touching Node's machine code.
//!
//! `pool` runs `jobs` on threads that can be given up. `rescue` fails the system call that a thread is
//! blocked in; `evict` and `sync_guard` use it on Node's own threads. `monitor` keeps every deadline.

// Unit tests run outside Node, so they leave out the entry point that reaches most of this crate.
#![cfg_attr(test, allow(dead_code, unused_imports))]

mod evict;
mod jobs;
mod monitor;
mod mounts;
mod node;
mod pool;
mod process_tree;
mod rescue;
mod resources;
mod routing;
mod spare;
mod sqlite;
mod sync_guard;
