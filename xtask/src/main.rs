//! `cargo xtask`: everything about building and testing that cargo does not do by itself.

mod bench;
mod dist;
mod programs;
mod provision;
mod python_package;
mod shell;
mod web;

use shell::{Result, cargo, run, target_folder};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};
use tellin_guest_builder::{Aim, WASM, workspace};

const USAGE: &str = "\
usage: cargo xtask COMMAND

  build             build tellin, tellin-sandbox and tellin.wasm into target/release
  programs          build, and add Python and sqlite3 for the sandbox; the first time takes about ten minutes
  run ARG...        build, then run `tellin ARG...`
  test [ARG...]     install what the tests need, and run them all; with ARG, only `cargo test ARG...`
  bench [GROUP...]  build, then time tellin beside bash, dash and GNU's tools; NAME=COMMAND adds another shell
  conform OILS      build, then score each host on the spec suite in a checkout of Oils; add TEXT to see the cases so named
  conform-python    build with Python, then run CPython's own tests in the sandbox; add MODULE... to choose them
  web               build the npm package and the playground into web/
  web-native        build, then put the npm package's native part into web/native
  playground        build both, then serve the playground
  dist              build, then pack a release archive into target/dist
  wheel             build the Python package into target/dist
  fill-wheel        build, then put the programs into the Python package; its build backend calls this
  test-python [ARG...]  after `test`, run the Python package's tests again, with these arguments for pytest
  check-python      run Ruff on the Python code, and mypy on the package and the recipe
  check-macos       type-check the native crates for aarch64-apple-darwin
";

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    let result = match args
        .split_first()
        .map(|(command, rest)| (command.as_str(), rest))
    {
        Some(("build", [])) => build(),
        Some(("programs", [])) => build_with_programs(),
        Some(("run", rest)) => build()
            .and_then(|()| shell::become_program(&target_folder().join("release/tellin"), rest)),
        Some(("test", rest)) => test(rest),
        Some(("bench", groups)) => provision::test_programs()
            .and_then(|()| build())
            .and_then(|()| bench::bench(groups)),
        Some(("conform", [checkout, filter @ ..])) if filter.len() <= 1 => {
            conform(checkout, filter)
        }
        Some(("conform-python", modules)) => {
            build_with_programs().and_then(|()| programs::conform(modules))
        }
        Some(("web", [])) => build_web(),
        Some(("web-native", [])) => {
            build_with_programs().and_then(|()| web::build_native_part("release"))
        }
        Some(("playground", [])) => {
            build_web().and_then(|()| web::npm(&["run", "--silent", "serve"]))
        }
        Some(("dist", [])) => build_with_programs().and_then(|()| dist::pack()),
        Some(("wheel", [])) => python_package::wheel(),
        Some(("fill-wheel", [])) => {
            build_with_programs().and_then(|()| python_package::fill("release"))
        }
        Some(("test-python", rest)) => python_package::test(rest),
        Some(("check-macos", [])) => check_macos(),
        Some(("check-python", [])) => check_python(),
        _ => {
            eprint!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    result.map_or_else(
        |error| {
            eprintln!("xtask: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// The sandbox's build script would do this too, but with its progress hidden.
fn build_guest(aim: Aim) -> Result<PathBuf> {
    provision::toolchain(WASM)?;
    Ok(tellin_guest_builder::build(&target_folder(), aim)?.wasm)
}

fn put_beside_binaries(guest: &Path, profile: &str) -> Result {
    let folder = target_folder().join(profile);
    fs::create_dir_all(&folder)?;
    fs::copy(guest, folder.join("tellin.wasm"))?;
    Ok(())
}

fn build_web() -> Result {
    web::build(&build_guest(Aim::Size)?)
}

fn build() -> Result {
    put_beside_binaries(&build_guest(Aim::Speed)?, "release")?;
    run(cargo().args([
        "build",
        "--release",
        "--package",
        "tellin",
        "--package",
        "tellin-sandbox",
    ]))?;
    programs::install("release")
}

fn build_with_programs() -> Result {
    programs::build().and_then(|_| build())
}

/// Everything is built for the whole workspace and in one profile, so that wasmtime is compiled only once.
fn test(args: &[String]) -> Result {
    provision::test_programs()?;
    let guest = build_guest(Aim::Size)?;
    put_beside_binaries(&guest, "debug")?;
    web::build(&guest)?;
    run(cargo().args(["build", "--workspace", "--all-targets"]))?;
    programs::build()?;
    programs::install("debug")?;
    run(cargo()
        .args(["test", "--workspace", "--no-fail-fast"])
        .args(args))?;
    if !args.is_empty() {
        return Ok(());
    }
    python_package::test(&[])?;
    web::build_native_part("debug")?;
    web::npm(&["test", "--silent"])?;
    web::npm(&["run", "--silent", "lint"])
}

fn conform(checkout: &str, filter: &[String]) -> Result {
    let checkout = fs::canonicalize(checkout).map_err(|error| format!("{checkout}: {error}"))?;
    build()?;
    run(cargo()
        .args(["run", "--quiet", "--package", "tellin-tests", "--", "oils"])
        .arg(checkout)
        .args(filter)
        .env("TELLIN_BIN", target_folder().join("release")))
}

fn check_python() -> Result {
    let ruff = provision::ruff()?;
    let check = |action: &[&str]| {
        run(Command::new(&ruff)
            .args(action)
            .arg("--no-cache")
            .current_dir(workspace()))
    };
    check(&["check"])?;
    check(&["format", "--check"])?;
    python_package::check_types()
}

fn check_macos() -> Result {
    const MACOS: &str = "aarch64-apple-darwin";
    let mut check = provision::toolchain(MACOS)?.cargo();
    check.args([
        "check",
        "--package",
        "tellin",
        "--package",
        "tellin-native-os",
        "--target",
        MACOS,
    ]);
    // `ring` has parts in C, which nothing here could compile for macOS and a type check does not need.
    for tool in ["CC", "AR"] {
        check.env(format!("{tool}_{MACOS}"), "true");
    }
    run(check.arg("--target-dir").arg(target_folder().join("macos")))
}
