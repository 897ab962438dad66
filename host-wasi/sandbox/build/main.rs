//! Builds `tellin.wasm` and compiles it to machine code, which the library then includes.

mod data;
#[path = "../src/settings.rs"]
mod settings;
mod short_copies;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};
use tellin_guest_builder::Aim;

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={error}");
    }
}

fn build() -> Result<(), Box<dyn Error>> {
    let output = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let aim = match &env::var("PROFILE")?[..] {
        "release" => Aim::Speed,
        _ => Aim::Size,
    };
    // The output is in TARGET/PROFILE/build/PACKAGE/out, and `cargo xtask` builds the guest in TARGET too.
    let guest = tellin_guest_builder::build(output.ancestors().nth(4).unwrap_or(&output), aim)?;
    println!("cargo::rerun-if-env-changed=TELLIN_GUEST_PROFILE");
    let manifests =
        ["Cargo.toml", "Cargo.lock"].map(|name| tellin_guest_builder::workspace().join(name));
    for source in guest.sources.iter().chain(&manifests) {
        println!("cargo::rerun-if-changed={}", source.display());
    }

    let target = env::var("TARGET")?;
    println!("cargo::rustc-env=TARGET={target}");
    let config = settings::config(&target)?;
    let (wasm, image) = data::split_off(&short_copies::rewrite(&fs::read(guest.wasm)?)?)?;
    fs::write(output.join("image.bin"), image.bytes)?;
    fs::write(output.join("image_start.rs"), image.start.to_string())?;
    let compiled = wasmtime::Engine::new(&config)?.precompile_module(&wasm)?;
    Ok(fs::write(output.join("tellin.cwasm"), compiled)?)
}
