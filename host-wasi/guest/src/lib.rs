//! `tellin.wasm`. It imports only `wasi_snapshot_preview1`, and has two ways in: `_start`, which makes it a command for
//! any WASI runtime, and `serve`, with which a runner drives a session as [`tellin_machine::wire`] describes.

mod command;
#[cfg(target_arch = "wasm32")]
mod compare;
mod local;
mod programs;
mod session;
mod wasi;

use std::panic;

/// Quicker and smaller than the default one.
#[cfg(target_arch = "wasm32")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

fn report_panics() {
    panic::set_hook(Box::new(|panic| {
        wasi::write_all(
            wasi::STDERR,
            format!("tellin: internal error: {panic}\n").as_bytes(),
        );
    }));
}

#[allow(unsafe_code, reason = "an export")]
#[cfg_attr(target_arch = "wasm32", unsafe(export_name = "_start"))]
pub extern "C" fn start() {
    report_panics();
    match command::run() {
        0 => {}
        status => wasi::exit(status),
    }
}

#[allow(unsafe_code, reason = "an export")]
#[cfg_attr(target_arch = "wasm32", unsafe(export_name = "serve"))]
pub extern "C" fn serve() {
    session::serve();
}
