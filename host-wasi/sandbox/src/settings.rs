//! What the build, which compiles the guest, and the library, which runs it, have to agree on.

pub fn config() -> wasmtime::Config {
    let mut config = wasmtime::Config::new();
    config
        .epoch_interruption(true)
        .generate_address_map(false)
        .native_unwind_info(false)
        .wasm_backtrace(false);
    config
}
