//! Links the `tellin` binary for a quick start, which a shell pays for on every command.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is =
        |key: &str, value: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).is_ok_and(|found| found == value);
    let is_static = std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("OS", "linux") && is("ENV", "gnu") && !is_static {
        // At a fixed address, the loader has no tables to relocate. `tellin-sandbox`, which is the security boundary,
        // keeps its random one.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // One library fewer to load.
        println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state");
    }
}
