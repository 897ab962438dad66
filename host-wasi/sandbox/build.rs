//! Builds `tellin.wasm` and compiles it to machine code, which the library then includes.

#[path = "src/settings.rs"]
mod settings;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={error}");
    }
}

fn build() -> Result<(), Box<dyn Error>> {
    let output = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    // The output is in TARGET/PROFILE/build/PACKAGE/out, and every profile shares one guest.
    let guest = tellin_guest_builder::build(output.ancestors().nth(4).unwrap_or(&output))?;
    println!("cargo::rerun-if-env-changed=TELLIN_GUEST_PROFILE");
    let manifests =
        ["Cargo.toml", "Cargo.lock"].map(|name| tellin_guest_builder::workspace().join(name));
    for source in guest.sources.iter().chain(&manifests) {
        println!("cargo::rerun-if-changed={}", source.display());
    }

    let target = env::var("TARGET")?;
    println!("cargo::rustc-env=TARGET={target}");
    let config = settings::config(&target)?;
    let compiled = wasmtime::Engine::new(&config)?.precompile_module(&fs::read(guest.wasm)?)?;
    Ok(fs::write(output.join("tellin.cwasm"), compiled)?)
}
