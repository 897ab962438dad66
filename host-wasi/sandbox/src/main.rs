//! `tellin --sandbox`: the same front ends as `tellin`, on a session under wasmtime.

use std::os::unix::ffi::OsStringExt;
use tellin_sandbox::Sandbox;

fn main() {
    let args: Vec<_> = std::env::args_os().collect();
    if let [_, flag, folder] = &args[..]
        && flag == "--compile-programs"
    {
        if let Err(error) = Sandbox::compile_programs(folder) {
            eprintln!("tellin-sandbox: {error}");
            tellin_native_os::exit(1)
        }
        return;
    }
    let args = args.into_iter().map(OsStringExt::into_vec).collect();
    let open = |setup| tellin::virtual_host::open(setup, |builder| Sandbox::load()?.host(builder));
    tellin_native_os::exit(tellin::main(args, tellin::Virtual::Sandbox(open)))
}
