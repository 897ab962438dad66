//! WebAssembly programs in the sandbox: small ones that are written here, and Python.

mod cache;
mod python;
mod small;

use tellin_tests::{Host, Workspace};

fn is_selected() -> bool {
    Host::selected().contains(&Host::Sandbox)
}

/// Writes NAME.wasm, and returns the flags that make it a program.
fn program(workspace: &Workspace, name: &str, text: &str) -> [String; 2] {
    workspace.write(&format!("{name}.wasm"), wat::parse_str(text).unwrap());
    ["--program".into(), format!("{name}={name}.wasm")]
}

/// A command that does `body`, and can call `$exit`, `$write` and `$poll`.
fn command(body: &str) -> String {
    format!(
        r#"(module
            (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
            (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
            (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
            (memory (export "memory") 1)
            (func $start (export "_start") {body}))"#
    )
}
