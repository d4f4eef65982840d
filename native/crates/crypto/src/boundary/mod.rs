//! Where JavaScript's memory comes in. `exports` is a C interface, which Deno calls directly and `node` wraps.

mod exports;
mod node;
mod view;
