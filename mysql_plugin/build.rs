fn main() {
    // The server's threads keep pointers into the library, in their thread-local storage, after it is unloaded.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
