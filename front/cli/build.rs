//! Links the `tellin` binary for a quick start, which a shell pays for on every command.

use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=layout.ld");
    let setting = |name: &str| env::var(name).unwrap_or_default();
    let is_gnu =
        setting("CARGO_CFG_TARGET_OS") == "linux" && setting("CARGO_CFG_TARGET_ENV") == "gnu";
    // These flags are known to suit GNU ld and LLD. Whoever links in another way gets no more than they asked for.
    let is_customised = env::var_os("RUSTC_LINKER").is_some()
        || ["link", "crt-static", "relocation-model"]
            .iter()
            .any(|word| setting("CARGO_ENCODED_RUSTFLAGS").contains(word));
    if is_gnu && !is_customised {
        // At a fixed address, the loader has no tables to relocate. `tellin-sandbox`, which is the security boundary,
        // keeps its random one.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // One library fewer to load.
        println!(
            "cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state"
        );
        // Cargo keeps this output when a checkout moves, so it must not name a path in the checkout.
        let layout = format!("{}/layout.ld", setting("OUT_DIR"));
        fs::write(&layout, include_str!("layout.ld")).expect("the build folder is writable");
        println!("cargo::rustc-link-arg-bins=-T{layout}");
    }
}
