//! Installs what is missing.

use crate::shell::{Result, is_on_path, run, target_folder};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use tellin_guest_builder::{SPARE_VERSION, Toolchain, WASM, cache_folder, spare_folder};

/// Each program that the tests call, and its package in Debian and in Homebrew.
const TEST_PROGRAMS: &[(&str, &str, &str)] = &[
    ("bc", "bc", "bc"),
    ("bzip2", "bzip2", "bzip2"),
    ("c++", "g++", "gcc"),
    ("column", "bsdextrautils", "util-linux"),
    ("curl", "curl", "curl"),
    ("dash", "dash", "dash"),
    ("envsubst", "gettext-base", "gettext"),
    ("ed", "ed", "ed"),
    ("file", "file", "file-formula"),
    ("gawk", "gawk", "gawk"),
    ("git", "git", "git"),
    ("jq", "jq", "jq"),
    ("less", "less", "less"),
    ("openssl", "openssl", "openssl"),
    ("patch", "patch", "gpatch"),
    ("perl", "perl", "perl"),
    ("ps", "procps", "procps"),
    ("python3", "python3-venv", "python"),
    ("rg", "ripgrep", "ripgrep"),
    ("strings", "binutils", "binutils"),
    ("time", "time", "gnu-time"),
    ("tree", "tree", "tree"),
    ("unzip", "unzip", "unzip"),
    ("vim", "vim", "vim"),
    ("wget", "wget", "wget"),
    ("xxd", "xxd", "vim"),
    ("xz", "xz-utils", "xz"),
    ("zip", "zip", "zip"),
    ("zstd", "zstd", "zstd"),
];

/// The active Rust if it has `target`; otherwise conda-forge's, where micromamba is at hand; otherwise rustup adds it.
pub fn toolchain(target: &str) -> Result<Toolchain> {
    if let Some(toolchain) = Toolchain::find(target) {
        return Ok(toolchain);
    }
    match spare_folder().filter(|_| is_on_path("micromamba")) {
        Some(folder) => {
            let libraries =
                [&host()?, WASM, target].map(|target| format!("rust-std-{target}={SPARE_VERSION}"));
            let mut micromamba = Command::new("micromamba");
            micromamba.arg(if folder.join("conda-meta").is_dir() {
                "install"
            } else {
                "create"
            });
            micromamba
                .args([
                    "--yes",
                    "--quiet",
                    "--no-deps",
                    "--channel",
                    "conda-forge",
                    "--prefix",
                ])
                .arg(folder);
            run(micromamba
                .arg(format!("rust={SPARE_VERSION}"))
                .args(libraries)
                .stdout(std::io::stderr()))?;
        }
        None => run(Command::new("rustup").args(["target", "add", target]))?,
    }
    Toolchain::find(target)
        .ok_or_else(|| format!("no compiler for {target} could be installed").into())
}

/// The target of this machine.
pub fn host() -> Result<String> {
    Ok(String::from_utf8(
        Command::new("rustc")
            .args(["--print", "host-tuple"])
            .output()?
            .stdout,
    )?
    .trim()
    .into())
}

pub fn test_programs() -> Result {
    install(TEST_PROGRAMS)?;
    if cfg!(target_os = "linux") {
        install(&[("strace", "strace", "strace")])?;
    }
    if env::var_os("CHROMIUM").is_none()
        && !["chromium-browser", "google-chrome"]
            .into_iter()
            .any(is_on_path)
    {
        install(&[("chromium", "chromium", "chromium")])?;
    }
    if env::var_os("FIREFOX").is_none() && !is_on_path("firefox") {
        install(&[("firefox-esr", "firefox-esr", "firefox")])?;
    }
    Ok(())
}

pub fn bubblewrap() -> Result {
    if cfg!(target_os = "linux") {
        install(&[("bwrap", "bubblewrap", "bubblewrap")])?;
    }
    Ok(())
}

/// Those that the workloads in `real` run.
pub fn real_scripts() -> Result {
    let files = [
        "misc/config.sub",
        "bash-completion/bash_completion",
        "shunit2/shunit2",
    ];
    if files
        .iter()
        .all(|file| Path::new("/usr/share").join(file).exists())
    {
        return Ok(());
    }
    install_with_apt(&["autotools-dev", "bash-completion", "shunit2"])
}

/// A virtual environment in the build folder, which has `requirements` installed.
pub fn python_environment(name: &str, requirements: &str) -> Result<PathBuf> {
    let environment = target_folder().join(name);
    let installed = environment.join("installed.txt");
    if fs::read_to_string(&installed).ok().as_deref() != Some(requirements) {
        install(&[("python3", "python3-venv", "python")])?;
        run(Command::new("python3")
            .args(["-m", "venv", "--clear"])
            .arg(&environment))?;
        run(Command::new(environment.join("bin/pip"))
            .args(["install", "--quiet", "--no-compile"])
            .args(requirements.lines()))?;
        fs::write(installed, requirements)?;
    }
    Ok(environment)
}

pub fn ruff() -> Result<PathBuf> {
    Ok(python_environment("ruff", "ruff==0.17.8")?.join("bin/ruff"))
}

/// What the recipe for the sandbox's programs runs. Returns a Python of the version that it builds.
pub fn recipe_tools() -> Result<PathBuf> {
    const PYTHON: &str = "3.13.5";
    install(&[
        ("cc", "gcc", "gcc"),
        ("make", "make", "make"),
        ("patch", "patch", "gpatch"),
        ("tclsh", "tcl", "tcl-tk"),
    ])?;
    // Elsewhere the recipe takes the LLVM that is on PATH, and says what it lacks.
    if is_on_path("apt-get") {
        install(&[
            ("clang-19", "clang-19", "llvm"),
            ("wasm-ld-19", "lld-19", "lld"),
            ("llvm-ar-19", "llvm-19", "llvm"),
        ])?;
        if !Path::new("/usr/lib/llvm-19/lib/clang/19/lib/wasi").is_dir() {
            install_with_apt(&["libclang-rt-19-dev-wasm32"])?;
        }
    }
    let cache = cache_folder().ok_or("set HOME or XDG_CACHE_HOME")?;
    let environment = cache.join(format!("python-{PYTHON}"));
    let spare = environment.join("bin/python");
    let works = |python: &&Path| {
        let asked = Command::new(python).args(["-m", "pip", "-V"]).output();
        asked.is_ok_and(|answer| answer.status.success())
    };
    if let Some(python) = [&spare, Path::new("python3.13")].into_iter().find(works) {
        return Ok(python.into());
    }
    if !is_on_path("micromamba") {
        return Err("building Python needs python3.13 with pip, or micromamba to get it".into());
    }
    run(Command::new("micromamba")
        .args(["create", "--yes", "--quiet", "--channel", "conda-forge"])
        .arg("--prefix")
        .arg(&environment)
        .args([&format!("python={PYTHON}"), "pip"])
        .stdout(std::io::stderr()))?;
    Ok(spare)
}

pub fn node() -> Result {
    install(&[("node", "nodejs", "node"), ("npm", "npm", "node")])?;
    let version = String::from_utf8(Command::new("node").arg("--version").output()?.stdout)?;
    let numbers: Vec<u32> = version
        .trim()
        .trim_start_matches('v')
        .split('.')
        .filter_map(|part| part.parse().ok())
        .collect();
    if numbers[..] < [20, 19][..] {
        return Err(format!(
            "web/ needs Node 20.19 or newer, and this is {}",
            version.trim()
        )
        .into());
    }
    Ok(())
}

fn install(programs: &[(&str, &str, &str)]) -> Result {
    let missing: Vec<_> = programs
        .iter()
        .filter(|(program, ..)| !is_on_path(program))
        .collect();
    if missing.is_empty() {
        Ok(())
    } else if is_on_path("apt-get") {
        install_with_apt(&Vec::from_iter(
            missing.iter().map(|(_, debian, _)| *debian),
        ))
    } else if is_on_path("brew") {
        run(Command::new("brew")
            .arg("install")
            .args(missing.iter().map(|(.., brew)| brew)))
    } else {
        let names: Vec<_> = missing.iter().map(|(program, ..)| *program).collect();
        Err(format!("install these first: {}", names.join(", ")).into())
    }
}

fn install_with_apt(packages: &[&str]) -> Result {
    let is_root = Command::new("id").arg("-u").output()?.stdout == b"0\n";
    let apt = || {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "--yes"]);
        command
    };
    run(apt().arg("update"))?;
    run(apt()
        .args(["install", "--no-install-recommends"])
        .args(packages))
}
