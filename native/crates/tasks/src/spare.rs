//! Descriptors that are held from the start, for when the program has used up all the others. Finding a blocked
//! thread, killing a child and starting a helper each need a few for a moment.

use std::fs::File;
use std::io;
use std::sync::Mutex;

/// Starting a helper takes four at once, and each running helper keeps one.
const COUNT: usize = 6;

static SPARES: Mutex<Vec<File>> = Mutex::new(Vec::new());

pub fn is_shortage(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}

fn fill(spares: &mut Vec<File>) {
    let missing = COUNT - spares.len();
    spares.extend(std::iter::from_fn(|| File::open("/dev/null").ok()).take(missing));
}

/// Takes as many of the missing spares as can be had.
pub fn refill() {
    fill(&mut SPARES.lock().unwrap());
}

/// Runs `work`. If it finds no descriptor free, it runs again while the spares are given up.
pub fn retry_with_spares<T>(work: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match work() {
        Err(error) if is_shortage(&error) => {
            let mut spares = SPARES.lock().unwrap();
            spares.clear();
            let result = work();
            fill(&mut spares);
            result
        }
        result => result,
    }
}

pub fn read_text(path: impl AsRef<std::path::Path>) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&retry_with_spares(|| std::fs::read(&path))?).into_owned())
}

/// The numbered entries of a folder in /proc, which are processes or threads.
pub fn list_ids(folder: &str) -> io::Result<Vec<i32>> {
    retry_with_spares(|| {
        let entries = std::fs::read_dir(folder)?.flatten();
        Ok(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
    })
}
