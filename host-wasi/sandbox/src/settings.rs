//! What the build, which compiles the guest, and the library, which runs it and compiles programs, have to agree on.

/// Naming the target leaves out this processor's own features, so that the code runs on others.
pub fn config(target: &str) -> wasmtime::Result<wasmtime::Config> {
    let mut config = wasmtime::Config::new();
    config
        .target(target)?
        .epoch_interruption(true)
        .generate_address_map(false)
        .native_unwind_info(false)
        .wasm_backtrace(false);
    if target.starts_with("x86_64") {
        for feature in [
            "has_sse3",
            "has_ssse3",
            "has_sse41",
            "has_sse42",
            "has_popcnt",
        ] {
            #[allow(unsafe_code, reason = "it decides what a module loads on")]
            // SAFETY: wasmtime refuses to load a module on a processor that lacks one of them.
            unsafe {
                config.cranelift_flag_enable(feature)
            };
        }
    }
    Ok(config)
}
