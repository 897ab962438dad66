//! `tellin --sandbox`: the same front ends as `tellin`, on a session under wasmtime.

// As for `tellin`, Rust's own entry point would ignore SIGPIPE and read /proc on every start.
#![no_main]

use std::os::unix::ffi::OsStringExt;
use tellin_sandbox::Sandbox;

#[allow(
    unsafe_code,
    reason = "the C library calls this symbol, and nothing else defines it"
)]
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    let args: Vec<_> = std::env::args_os().collect();
    if let [_, flag, folder] = &args[..]
        && flag == "--compile-programs"
    {
        if let Err(error) = Sandbox::compile_programs(folder) {
            eprintln!("tellin-sandbox: {error}");
            tellin_native_os::exit(1)
        }
        return 0;
    }
    let args = args.into_iter().map(OsStringExt::into_vec).collect();
    let open = |setup| tellin::virtual_host::open(setup, |builder| Sandbox::load()?.host(builder));
    tellin_native_os::exit(tellin::main(args, tellin::Virtual::Sandbox(open)))
}
