//! `tellin --sandbox`: the same front ends as `tellin`, on a session under wasmtime.

use std::os::unix::ffi::OsStringExt;
use tellin_sandbox::Sandbox;

fn main() {
    let args = std::env::args_os().map(OsStringExt::into_vec).collect();
    let open = |setup| tellin::virtual_host::open(setup, |builder| Sandbox::load()?.host(builder));
    tellin_native_os::exit(tellin::main(args, Some(open)))
}
