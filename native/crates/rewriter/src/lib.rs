//! Finds where checkpoints go. The caller splices them in, so the source crosses the boundary only once.

mod let_names;
mod position;
mod sites;
mod stack;

use napi_derive::napi;
use sha2::{Digest, Sha256};

/// Four numbers for each site, in source order: its kind, UTF-16 offset, line and column (both from 0).
/// Gives nothing for source that does not parse. It is a plain array because an external typed array would make V8
/// give up some of its optimizations of all typed arrays.
#[napi]
pub fn checkpoint_sites(source: String, typescript: bool) -> Option<Vec<u32>> {
    let sites = stack::deep_enough_for(source.len(), || sites::find(&source, typescript))??;
    let mut cursor = position::Cursor::default();
    let rows = sites.into_iter().flat_map(|(offset, kind)| {
        cursor.advance_to(&source, offset as usize);
        [kind as u32, cursor.units, cursor.line, cursor.column]
    });
    Some(rows.collect())
}

/// What V8's `CallSite.getScriptHash()` gives for this source.
#[napi]
pub fn script_hash(source: String) -> String {
    format!("{:x}", Sha256::digest(source))
}
