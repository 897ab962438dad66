//! The logins that toolchains and the system keep among their files.

use super::Substitute;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// Where a toolchain's folder may keep a login, beside the names that are hidden in a project.
const OF_TOOLCHAINS: [&str; 12] = [
    ".condarc",
    ".mambarc",
    "conda-meta/state",
    "condarc",
    "condarc.d",
    "credentials",
    "credentials.toml",
    "etc/npmrc",
    "pip.conf",
    "pkgs/urls",
    "pkgs/urls.txt",
    "uv.toml",
];
/// Where a manager of versions keeps whole toolchains. A star stands for each folder there.
const INNER_TOOLCHAINS: [&str; 6] = [
    "envs/*",
    "installs/*/*",
    "venvs/*",
    "versions/*",
    "versions/*/envs/*",
    "versions/node/*",
];
/// Cargo needs these, and also takes a token from them.
const CARGO_SETTINGS: [&str; 2] = ["config", "config.toml"];
/// The members of some group can read these.
const OF_THE_SYSTEM: [&str; 6] = [
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/pki/tls/private",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/ssl/private",
];

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn is_folder(entry: &fs::DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir())
}

/// The folders that `pattern` stands for, from `top`. No link leads to them.
fn expand(top: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for name in pattern.split('/') {
        let matches_in = |folder: PathBuf| {
            entries(&top.join(&folder))
                .filter(move |entry| is_folder(entry) && (name == "*" || entry.file_name() == name))
                .map(move |entry| folder.join(entry.file_name()))
        };
        found = found.into_iter().flat_map(matches_in).collect();
    }
    found
}

fn is_login(key: &str, value: &Value) -> bool {
    const WORDS: [&str; 6] = ["auth", "key", "pass", "password", "secret", "token"];
    let has_user = |text: &str| {
        let mut authorities = text.split("://").skip(1);
        authorities.any(|rest| rest.split('/').next().is_some_and(|it| it.contains('@')))
    };
    let is_secret_name = key
        .split(['-', '_'])
        .any(|word| WORDS.contains(&&*word.to_lowercase()));
    match value {
        // In `[env]`, a table with this key stands for one value.
        Value::Table(table) => is_secret_name && table.contains_key("value"),
        Value::String(text) => is_secret_name || has_user(text),
        _ => false,
    }
}

fn remove_logins(table: &mut Table) {
    table.retain(|key, value| !is_login(key, value));
    table
        .iter_mut()
        .filter_map(|(_, value)| value.as_table_mut())
        .for_each(remove_logins);
}

/// Settings that cannot be understood cannot be cleaned.
fn without_logins(text: &str) -> Option<Vec<u8>> {
    let mut table = text.parse().ok()?;
    remove_logins(&mut table);
    Some(table.to_string().into())
}

/// What keeps the logins in the folder `real` from showing.
pub fn substitutes(
    real: &Path,
    is_cargo: bool,
    is_credential: fn(&OsStr, bool) -> bool,
) -> Vec<Substitute> {
    let inner = INNER_TOOLCHAINS
        .iter()
        .flat_map(|pattern| expand(real, pattern));
    let mut withheld = Vec::new();
    for toolchain in inner.chain([PathBuf::new()]) {
        let named = OF_TOOLCHAINS.iter().map(|name| toolchain.join(name));
        withheld.extend(named.filter(|path| real.join(path).symlink_metadata().is_ok()));
        withheld.extend(
            entries(&real.join(&toolchain))
                .filter(|entry| is_credential(&entry.file_name(), is_folder(entry)))
                .map(|entry| toolchain.join(entry.file_name())),
        );
    }
    let mut cleaned = Vec::new();
    if is_cargo {
        // These are covered before they exist, since the user may log in while the wall stands.
        withheld.extend(["credentials", "credentials.toml"].map(PathBuf::from));
        cleaned.extend(CARGO_SETTINGS.map(|name| {
            let text = fs::read_to_string(real.join(name)).ok();
            (name.into(), text.as_deref().and_then(without_logins))
        }));
    }
    withheld.sort();
    withheld.dedup();
    let absent = withheld.into_iter().map(|name| (name, None));
    absent.chain(cleaned).collect()
}

/// Adds what is in `folder` and is not for every user to read.
fn add_private(folder: &Path, found: &mut Vec<PathBuf>) {
    let no_links =
        entries(folder).filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    for entry in no_links {
        match entry.metadata() {
            Ok(about) if about.mode() & libc::S_IROTH == 0 => found.push(entry.path()),
            Ok(about) if about.is_dir() => add_private(&entry.path(), found),
            _ => {}
        }
    }
}

/// The secrets among the system's settings that this user could read.
pub fn of_the_system() -> Vec<PathBuf> {
    let mut found = Vec::new();
    if rustix::process::geteuid().is_root() {
        add_private(Path::new("/etc"), &mut found);
    } else {
        let readable = OF_THE_SYSTEM.iter().filter(|path| File::open(path).is_ok());
        found.extend(readable.map(PathBuf::from));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn cargos_settings_lose_their_logins_and_nothing_else() {
        let kept = r#"
            registry.global-credential-providers = ["cargo:token"]
            registries.key-store.index = "https://a.test/@b"
            build.rustflags = ["--cfg", "token=1"]
            env.KEYBOARD = "uk"
        "#;
        let logins = r#"
            registry.token = """
                x"""
            registries.key-store."token" = "x"
            http.proxy = "http://me:x@a.test/"
            env.CLOUD_ACCESS_KEY = { value = "x", force = true }
        "#;
        let cleaned = without_logins(&[kept, logins].concat()).unwrap();
        let expected = format!("{kept}http = {{}}").parse::<Table>();
        assert_eq!(String::from_utf8(cleaned).unwrap().parse(), expected);
        assert_eq!(without_logins("token = 'x"), None);
    }

    #[test]
    fn what_not_everyone_may_read_is_private() {
        let top = tempfile::tempdir().unwrap();
        let made = [
            ("open/", 0o755),
            ("open/plain", 0o644),
            ("open/key", 0o640),
            ("shut/", 0o711),
            ("shut/key", 0o600),
        ];
        for (name, mode) in made {
            let path = top.path().join(name);
            match name.ends_with('/') {
                true => fs::create_dir(&path).unwrap(),
                false => fs::write(&path, "").unwrap(),
            }
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        }
        let mut found = Vec::new();
        add_private(top.path(), &mut found);
        found.sort();
        assert_eq!(
            found,
            ["open/key", "shut"].map(|name| top.path().join(name))
        );
    }
}
