//! The toolchains and caches that the user's variables lead to.

use super::{Item, Medium, Source, credentials, is_in_system, is_plain, is_reserved};
use crate::plan::{Mount, Plan};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// A variable that names a folder, and where in the home that is without it. Either may be empty.
const FOLDERS: [(&str, &str); 20] = [
    ("CARGO_HOME", ".cargo"),
    ("RUSTUP_HOME", ".rustup"),
    ("NVM_DIR", ".nvm"),
    ("", ".npm/_cacache"),
    ("PYENV_ROOT", ".pyenv"),
    ("VIRTUAL_ENV", ""),
    ("PIP_CACHE_DIR", ".cache/pip"),
    ("PIPX_HOME", ".local/share/pipx"),
    ("", ".local/pipx"),
    ("", ".local/lib"),
    ("UV_CACHE_DIR", ".cache/uv"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("UV_TOOL_DIR", ".local/share/uv/tools"),
    ("CONDA_PREFIX", ""),
    ("MAMBA_ROOT_PREFIX", ""),
    ("GOROOT", ""),
    ("GOMODCACHE", ""),
    ("GOCACHE", ".cache/go-build"),
    ("JAVA_HOME", ""),
    ("ASDF_DATA_DIR", ".asdf"),
];
/// Every program keeps things in these, so none is a toolchain, nor is any folder above one.
const SHARED_IN_HOME: [&str; 4] = [".cache", ".config", ".local/share", ".local/state"];
const OTHER_VARIABLES: [&str; 9] = [
    "CONDA_DEFAULT_ENV",
    "CONDA_EXE",
    "CONDA_SHLVL",
    "GOPATH",
    "GOTOOLCHAIN",
    "NVM_BIN",
    "NVM_INC",
    "PYENV_VERSION",
    "RUSTUP_TOOLCHAIN",
];
/// With one of these beside a `bin` of PATH, the programs there need the whole of the folder above.
const SIGNS_OF_A_PREFIX: [&str; 6] = [
    "Cellar",
    "conda-meta",
    "lib/node_modules",
    "lib/rustlib",
    "pkg/tool",
    "pyvenv.cfg",
];

pub fn is_variable(name: &str) -> bool {
    OTHER_VARIABLES.contains(&name) || FOLDERS.iter().any(|(variable, _)| *variable == name)
}

fn named_by(variable: &str) -> Option<PathBuf> {
    let value = env::var_os(Some(variable).filter(|name| !name.is_empty())?)?;
    Some(PathBuf::from_iter(Path::new(&value))).filter(|path| is_plain(path))
}

fn folders_of_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

fn has_python(prefix: &Path) -> bool {
    let mut entries = fs::read_dir(prefix.join("lib"))
        .into_iter()
        .flatten()
        .flatten();
    entries.any(|entry| {
        entry.file_name().to_string_lossy().starts_with("python3")
            && entry.path().join("os.py").exists()
    })
}

fn prefix_of(programs: &Path) -> Option<&Path> {
    let prefix = programs.parent()?;
    let has_any = |signs: &[&str]| signs.iter().any(|sign| prefix.join(sign).exists());
    let is_needed = match programs.file_name()?.to_str()? {
        "bin" | "condabin" => has_any(&SIGNS_OF_A_PREFIX) || has_python(prefix),
        "shims" => has_any(&["installs", "versions"]),
        _ => false,
    };
    is_needed.then_some(prefix)
}

/// The Python from which a virtual environment was made. A project can name any folder here, so it has to be one.
fn base_of(environment: &Path) -> Option<PathBuf> {
    let settings = Some(environment.join("pyvenv.cfg")).filter(|file| file.is_file())?;
    let text = fs::read_to_string(settings).ok()?;
    let home = text
        .lines()
        .find_map(|line| line.strip_prefix("home")?.trim().strip_prefix('='))?;
    let prefix = Path::new(home.trim()).parent()?;
    (is_plain(prefix) && !is_in_system(prefix) && has_python(prefix)).then(|| prefix.into())
}

/// The folders to show, by their names inside. They may overlap, and need not exist.
fn candidates(home: &Path, mounts: &[Mount]) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for (variable, usual) in FOLDERS {
        found.extend(named_by(variable).or_else(|| (!usual.is_empty()).then(|| home.join(usual))));
    }
    found.push(
        named_by("GOPATH")
            .unwrap_or_else(|| home.join("go"))
            .join("pkg/mod"),
    );
    found.extend(
        named_by("CONDA_EXE").and_then(|program| Some(prefix_of(program.parent()?)?.into())),
    );
    for folder in folders_of_path() {
        if is_plain(&folder) && !is_in_system(&folder) {
            let is_too_wide = |prefix: &Path| home.join(".local").starts_with(prefix);
            let prefix = prefix_of(&folder).filter(|prefix| !is_too_wide(prefix));
            found.push(PathBuf::from_iter(prefix.unwrap_or(&folder)));
        }
    }
    let in_projects = mounts
        .iter()
        .flat_map(|mount| [".venv", "venv"].map(|name| mount.real.join(name)));
    let environments = found.iter().cloned().chain(in_projects);
    let bases: Vec<_> = environments.filter_map(|folder| base_of(&folder)).collect();
    [found, bases].concat()
}

pub fn find(home: &Path, plan: &Plan) -> Vec<Item> {
    let mounts = &plan.mounts;
    let cargo = named_by("CARGO_HOME").unwrap_or_else(|| home.join(".cargo"));
    let real_home = home.canonicalize().unwrap_or_else(|_| home.into());
    let in_home = [home, &real_home].map(|home| SHARED_IN_HOME.map(|name| home.join(name)));
    let of_system = ["/run", "/tmp", "/usr", "/var/tmp"].into_iter();
    let kept_apart = Vec::from_iter(of_system.map(PathBuf::from).chain(in_home.concat()));
    let is_too_wide = |folder: &Path| {
        is_reserved(folder) || kept_apart.iter().any(|other| other.starts_with(folder))
    };
    let (mut points, programs) = (candidates(home, mounts), folders_of_path());
    points.retain(|point| point.is_dir());
    points.sort();
    let mut items: Vec<Item> = Vec::new();
    for point in points {
        let Ok(real) = point.canonicalize() else {
            continue;
        };
        // Under a second name, a project's hidden files would not be.
        let shows_project = |mount: &Mount| {
            let inside = mount.real.strip_prefix(&real);
            mount.lies_on_the_way_to(&point)
                || inside.is_ok_and(|inside| point.join(inside) != mount.point)
        };
        let is_shown = point != cargo && items.iter().any(|item| point.starts_with(&item.point));
        if is_shown || is_too_wide(&point) || is_too_wide(&real) || mounts.iter().any(shows_project)
        {
            continue;
        }
        let files = credentials::substitutes(&real, point == cargo, plan.is_credential);
        // Little is ever written to a folder of programs.
        let medium = if programs.contains(&point) {
            Medium::Memory
        } else {
            Medium::Disk
        };
        items.push(Item {
            point,
            source: Source::Toolchain {
                real,
                medium,
                files,
            },
            is_optional: true,
        });
    }
    items.dedup_by(|second, first| first.point == second.point);
    items
}
