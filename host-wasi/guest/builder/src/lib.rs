//! Builds `tellin.wasm`, for the sandbox's build script and for `cargo xtask`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

pub const WASM: &str = "wasm32-unknown-unknown";
/// The Rust that `cargo xtask` installs from conda-forge where the active one lacks a target.
pub const SPARE_VERSION: &str = "1.96.0";
const FLAGS: [&str; 3] = [
    "-Ctarget-feature=+simd128,+bulk-memory",
    // The stack comes first in memory, so that overflowing it traps. Only the part that is used costs anything.
    "-Clink-arg=--stack-first",
    "-Clink-arg=-zstack-size=8388608",
];
/// Even when it optimises for size, LLVM copies large `#[inline]` functions into every caller.
const LESS_INLINING: &str = "-Cllvm-args=-inlinehint-threshold=100";

#[derive(Clone, Copy)]
pub enum Aim {
    /// For browsers, which download it. Debug builds of the sandbox take this one too, to spare a second build.
    Size,
    Speed,
}

/// A `cargo` and a `rustc`.
pub enum Toolchain {
    Active,
    Spare(PathBuf),
}

impl Toolchain {
    /// One that can build for `target`.
    pub fn find(target: &str) -> Option<Self> {
        let spare = spare_folder().map(Self::Spare);
        [Self::Active]
            .into_iter()
            .chain(spare)
            .find(|toolchain| toolchain.has(target))
    }

    fn program(&self, name: &str) -> PathBuf {
        match self {
            Self::Active => env::var_os(name.to_uppercase()).map_or(name.into(), PathBuf::from),
            Self::Spare(folder) => folder.join("bin").join(name),
        }
    }

    fn has(&self, target: &str) -> bool {
        let asked = Command::new(self.program("rustc"))
            .args(["--print", "target-libdir", "--target", target])
            .output();
        asked.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_dir())
    }

    /// Runs at the root of the workspace.
    pub fn cargo(&self) -> Command {
        let mut cargo = Command::new(self.program("cargo"));
        cargo
            .current_dir(workspace())
            .env("RUSTC", self.program("rustc"));
        cargo
    }
}

pub fn workspace() -> PathBuf {
    // Not `env!`: a shared target folder serves more than one checkout.
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo runs this"));
    let root = package
        .ancestors()
        .find(|folder| folder.join("host-wasi").is_dir());
    root.expect("the package is in the workspace").into()
}

/// For what is kept between checkouts.
pub fn cache_folder() -> Option<PathBuf> {
    let home = || Some(Path::new(&env::var_os("HOME")?).join(".cache"));
    Some(
        env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(home)?
            .join("tellin"),
    )
}

pub fn spare_folder() -> Option<PathBuf> {
    Some(cache_folder()?.join(format!("rust-{SPARE_VERSION}")))
}

pub struct Guest {
    pub wasm: PathBuf,
    /// The files that it was built from.
    pub sources: Vec<PathBuf>,
}

/// Builds in a folder of its own inside `target_folder`. `TELLIN_GUEST_PROFILE=quick` trades speed for build time.
pub fn build(target_folder: &Path, aim: Aim) -> Result<Guest, String> {
    let toolchain = Toolchain::find(WASM).ok_or(format!(
        "the {WASM} target is missing: run `rustup target add {WASM}`"
    ))?;
    let profile = env::var("TELLIN_GUEST_PROFILE").unwrap_or_else(|_| match aim {
        Aim::Size => "guest".into(),
        Aim::Speed => "release".into(),
    });
    let mut flags = FLAGS.to_vec();
    flags.extend((profile == "guest").then_some(LESS_INLINING));
    let folder = target_folder.join("guest");
    let mut cargo = toolchain.cargo();
    cargo.args([
        "rustc",
        "--package",
        "tellin-guest",
        "--crate-type",
        "cdylib",
        "--target",
        WASM,
        "--profile",
        &profile,
    ]);
    cargo
        .arg("--target-dir")
        .arg(&folder)
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    // Without this, every call's target takes five bytes.
    cargo.args(["--", "-Cstrip=symbols", "-Clink-arg=--compress-relocations"]);
    // Under `cargo clippy`, this would build it all a second time.
    cargo
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .stdout(Stdio::null());
    if !cargo
        .status()
        .map_err(|error| format!("cargo: {error}"))?
        .success()
    {
        return Err("tellin.wasm did not build".into());
    }
    let wasm = folder.join(WASM).join(profile).join("tellin_guest.wasm");
    let rule = fs::read_to_string(wasm.with_extension("d"))
        .map_err(|error| format!("{}: {error}", wasm.display()))?;
    // It is a rule for make, in which a space in a name has a backslash before it.
    let names = rule
        .split_once(": ")
        .unwrap_or_default()
        .1
        .trim()
        .replace("\\ ", "\0");
    Ok(Guest {
        wasm,
        sources: names
            .split(' ')
            .map(|name| name.replace('\0', " ").into())
            .collect(),
    })
}
