//! Python and the sqlite3 shell for the sandbox. They take minutes to build, so they are kept outside the checkout.

use crate::provision;
use crate::shell::{Result, run, target_folder};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use tellin_guest_builder::{cache_folder, workspace};

/// What `tellin-sandbox` looks for beside itself.
pub const FOLDER: &str = "tellin-programs";

fn recipe() -> PathBuf {
    workspace().join("host-wasi/python")
}

fn hash_folder(folder: &Path, hasher: &mut DefaultHasher) -> Result {
    for name in names_in(folder)? {
        let path = folder.join(&name);
        if name.starts_with('.') || name == "__pycache__" {
            continue;
        }
        name.hash(hasher);
        if path.is_dir() {
            hash_folder(&path, hasher)?;
        } else {
            fs::read(path)?.hash(hasher);
        }
    }
    Ok(())
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name().to_string_lossy().into());
    }
    names.sort();
    Ok(names)
}

/// Where the present recipe's programs are, or will be. The recipe pins all its inputs.
fn cached() -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    hash_folder(&recipe(), &mut hasher)?;
    let cache = cache_folder().ok_or("set HOME or XDG_CACHE_HOME: the programs are kept there")?;
    Ok(cache.join(format!("programs-{:016x}", hasher.finish())))
}

/// Builds them, unless that has been done.
pub fn build() -> Result<PathBuf> {
    let output = cached()?;
    if output.is_dir() {
        return Ok(output);
    }
    let work = output.with_file_name("programs-work");
    fs::create_dir_all(&work)?;
    // Other checkouts use the same folder, and may be building the same thing.
    let lock = File::create(work.join("lock"))?;
    lock.lock()?;
    if !output.is_dir() {
        let mut python = Command::new(provision::recipe_tools()?);
        run(python
            .arg("-B")
            .args([&recipe().join("build.py"), &work, &output]))?;
    }
    Ok(output)
}

/// Compiles them with the `tellin-sandbox` of `profile`, and puts them beside it. Does nothing until they are built.
pub fn install(profile: &str) -> Result {
    let (Some(built), binaries) = (
        cached().ok().filter(|folder| folder.is_dir()),
        target_folder().join(profile),
    ) else {
        return Ok(());
    };
    run(Command::new(binaries.join("tellin-sandbox"))
        .arg("--compile-programs")
        .arg(&built))?;
    // A copy and no link, since other users may run the binaries and cannot enter the cache.
    let (copy, stamp) = (binaries.join(FOLDER), binaries.join(".programs-stamp"));
    let contents = format!("{built:?} {:?}", names_in(&built.join("compiled"))?);
    if copy.is_dir() && fs::read_to_string(&stamp).is_ok_and(|earlier| earlier == contents) {
        return Ok(());
    }
    run(Command::new("rm").arg("-rf").args([&stamp, &copy]))?;
    run(Command::new("cp").arg("-RP").args([&built, &copy]))?;
    Ok(fs::write(stamp, contents)?)
}

/// Runs CPython's own tests, which its source has, in the release build's sandbox.
pub fn conform(modules: &[String]) -> Result {
    let tests = build()?.with_file_name("programs-work/python-source/Lib/test");
    let mut tellin = Command::new(target_folder().join("release/tellin"));
    tellin.args(["--sandbox", "-t", "3600", "--env", "PYTHONPATH=/opt"]);
    for (folder, point) in [(tests, "test"), (workspace().join("tests/cpython"), "run")] {
        tellin
            .arg("--mount")
            .arg(format!("{}:/opt/{point}:ro", folder.display()));
    }
    run(tellin
        .args(["-c", r#"python /opt/run/run.py "$@""#, "tellin"])
        .args(modules))
}
