//! What the pools run. Every job owns copies of its inputs and outputs, so one that finishes late touches nothing else.

pub mod addon;
pub mod descriptors;
pub mod file;
pub mod helper;
pub mod lookup;
mod uv;
