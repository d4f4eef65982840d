//! Finds where checkpoints go. The caller splices them in, so the source crosses the boundary only once.

mod let_names;
mod parse;
mod position;
mod sites;
mod stack;

use napi::Either;
use napi_derive::napi;
use sha2::{Digest, Sha256};
use sites::Detail;

/// Five values for each site, in source order: its kind, UTF-16 offset, line and column (both from 0), and the number
/// of its loop or the name of its error. Gives nothing for source that does not parse.
#[napi]
pub fn checkpoint_sites(source: String, typescript: bool, is_module: bool) -> Option<Vec<Either<u32, String>>> {
    let sites = stack::deep_enough_for(source.len(), || parse::sites_in(&source, typescript, is_module))??;
    let mut cursor = position::Cursor::default();
    let rows = sites.into_iter().flat_map(|site| {
        cursor.advance_to(&source, site.offset as usize);
        let detail = match site.detail {
            Detail::None => Either::A(0),
            Detail::Loop(number) => Either::A(number),
            Detail::Name(span) => Either::B(span.source_text(&source).to_owned()),
        };
        [site.kind as u32, cursor.units, cursor.line, cursor.column].map(Either::A).into_iter().chain([detail])
    });
    Some(rows.collect())
}

/// What V8's `CallSite.getScriptHash()` gives for this source.
#[napi]
pub fn script_hash(source: String) -> String {
    format!("{:x}", Sha256::digest(source))
}
