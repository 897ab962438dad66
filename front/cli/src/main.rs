//! The `tellin` binary.

// Rust's own entry point would ignore SIGPIPE, reopen closed standard descriptors, and read /proc on every start.
#![no_main]

use std::os::unix::ffi::OsStringExt;

#[allow(
    unsafe_code,
    reason = "the C library calls this symbol, and nothing else defines it"
)]
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    let args = std::env::args_os().map(OsStringExt::into_vec).collect();
    let open = |setup| tellin::virtual_host::open(setup, tellin_machine::Builder::host);
    tellin_native_os::exit(tellin::main(args, tellin::Virtual::InProcess(open)))
}
