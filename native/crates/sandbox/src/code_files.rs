use std::fs;
use std::path::{Path, PathBuf};

const EXTENSIONS: [&str; 12] = ["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "json", "map", "node", "wasm"];

/// What Node might load from a project: its source files, and each node_modules whole.
/// Links are not followed, so none can bring in a file from outside.
pub fn find(root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (path, name) = (entry.path(), entry.file_name());
            let Ok(kind) = entry.file_type() else { continue };
            let is_source =
                path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known));
            if (kind.is_file() && is_source) || (kind.is_dir() && name == "node_modules") {
                found.push(path);
            } else if kind.is_dir() && name != ".git" {
                folders.push(path);
            }
        }
    }
    found
}
