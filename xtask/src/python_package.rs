//! The Python package: its tests, its checks and its wheel.

use crate::shell::{Result, run, target_folder};
use crate::{dist, provision};
use std::env::consts::DLL_EXTENSION;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use tellin_guest_builder::workspace;

fn folder() -> PathBuf {
    workspace().join("python")
}

/// Puts the programs of `profile` where the package looks for them.
pub fn fill(profile: &str) -> Result {
    dist::copy_programs(profile, &folder().join("tellin/bin"))?;
    dist::copy_licences(&folder())
}

/// A Python that has the agent frameworks, and finds the package in the checkout.
fn python() -> Result<Command> {
    let requirements = fs::read_to_string(folder().join("tests/requirements.txt"))?;
    let environment = provision::python_environment("python-tests", &requirements)?;
    let mut python = Command::new(environment.join("bin/python"));
    python.current_dir(folder()).env("PYTHONPATH", folder());
    Ok(python)
}

/// After a debug build of the workspace.
pub fn test(args: &[String]) -> Result {
    fill("debug")?;
    let library = target_folder().join("debug/libtellin_python");
    fs::copy(
        library.with_extension(DLL_EXTENSION),
        folder().join("tellin/_native.abi3.so"),
    )?;
    run(python()?
        .args(["-m", "pytest", "--quiet", "-p", "no:cacheprovider"])
        .args(args))
}

/// Those of the package, and of the recipe for the sandbox's Python.
pub fn check_types() -> Result {
    let mypy = |cache: &str| -> Result<Command> {
        let mut mypy = python()?;
        mypy.args(["-m", "mypy", "--cache-dir"]);
        mypy.arg(target_folder().join(cache));
        Ok(mypy)
    };
    run(&mut mypy("mypy")?)?;
    run(mypy("mypy-recipe")?
        .args(["--python-version", "3.13"])
        .arg(workspace().join("host-wasi/python/build.py")))
}

/// It is built as `pip install` would build it.
pub fn wheel() -> Result {
    let output = target_folder().join("dist");
    run(python()?
        .args(["-m", "pip", "wheel", "--no-deps", "."])
        // Otherwise it is tagged as fit for this machine alone.
        .arg("--config-settings=build-args=--compatibility=pypi")
        .arg("--wheel-dir")
        .arg(output))
}
