//! The only part of the crate that knows Node-API. src/budgets/time/tasks/native.ts describes its exports.

#[cfg(not(test))]
mod exports;
pub mod opened;
mod port;
mod values;
