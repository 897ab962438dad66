//! The guest's machine code. It is part of this binary, so whoever could change it could as well change the runner.
#![allow(unsafe_code, reason = "loading a compiled module")]

use wasmtime::{Engine, Module, Result};

/// For the guest's own calls, with room above it for those that it makes to the runner.
const GUEST_STACK: usize = 16 << 20;
const RUNNER_STACK: usize = 1 << 20;
const PAGE: usize = 4096;

#[repr(C, align(4096))]
struct Aligned<T>(T);

macro_rules! compiled {
    () => {
        *include_bytes!(concat!(env!("OUT_DIR"), "/tellin.cwasm"))
    };
}

/// Where it can, it lies among the binary's own code and runs in place, which spares each start a copy of it.
#[cfg_attr(
    all(target_os = "linux", target_arch = "x86_64"),
    unsafe(link_section = ".text.tellin_guest")
)]
static COMPILED: Aligned<[u8; compiled!().len()]> = Aligned(compiled!());
const RUNS_IN_PLACE: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

struct AlreadyExecutable;

impl wasmtime::CustomCodeMemory for AlreadyExecutable {
    fn required_alignment(&self) -> usize {
        PAGE
    }

    fn publish_executable(&self, _: *const u8, _: usize) -> Result<()> {
        Ok(())
    }

    fn unpublish_executable(&self, _: *const u8, _: usize) -> Result<()> {
        Ok(())
    }
}

pub fn load() -> Result<Module> {
    let mut config = crate::settings::config(env!("TARGET"))?;
    config
        .async_support(true)
        .max_wasm_stack(GUEST_STACK)
        .async_stack_size(GUEST_STACK + RUNNER_STACK);
    if RUNS_IN_PLACE {
        config.with_custom_code_memory(Some(std::sync::Arc::new(AlreadyExecutable)));
        // SAFETY: the build script made these bytes with this version of wasmtime, and they are static and read-only.
        unsafe { Module::deserialize_raw(&Engine::new(&config)?, COMPILED.0.as_slice().into()) }
    } else {
        // SAFETY: the build script made these bytes with this version of wasmtime.
        unsafe { Module::deserialize(&Engine::new(&config)?, COMPILED.0.as_slice()) }
    }
}
