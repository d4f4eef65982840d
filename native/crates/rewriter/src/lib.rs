//! Finds where checkpoints go. The caller splices them in, so the source crosses the boundary only once.

mod position;
mod sites;
mod stack;

use napi::bindgen_prelude::Uint32Array;
use napi_derive::napi;
use sha2::{Digest, Sha256};

/// Four numbers for each site, in source order: its kind, UTF-16 offset, line and column (both from 0).
/// Gives nothing for source that does not parse.
#[napi]
pub fn checkpoint_sites(source: String, typescript: bool) -> Option<Uint32Array> {
    let sites = stack::deep_enough_for(source.len(), || sites::find(&source, typescript))??;
    let mut cursor = position::Cursor::default();
    let rows = sites.into_iter().flat_map(|(offset, kind)| {
        cursor.advance_to(&source, offset as usize);
        [kind as u32, cursor.units, cursor.line, cursor.column]
    });
    Some(Uint32Array::new(rows.collect()))
}

/// What V8's `CallSite.getScriptHash()` gives for this source.
#[napi]
pub fn script_hash(source: String) -> String {
    format!("{:x}", Sha256::digest(source))
}
