fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("macos") {
        println!("cargo::rustc-link-arg=-Wl,-undefined,dynamic_lookup");
    } else {
        // Threads and a signal handler outlive the Worker that loaded the library.
        println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
    }
}
