//! Which files of a real directory are hidden: listed, but never read, changed, moved, linked or removed.

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const FOLDERS: [&str; 3] = [".aws", ".gnupg", ".ssh"];
const FILES: [&str; 5] = [".env", ".git-credentials", ".netrc", ".npmrc", ".pypirc"];
const KEY_NAMES: [&str; 4] = ["id_dsa", "id_ecdsa", "id_ed25519", "id_rsa"];
/// The words that mark a `.env.*` as an example or a template.
const SAMPLE_WORDS: [&str; 8] = [
    "dist", "example", "examples", "sample", "template", "tmpl", "tpl", "schema",
];
/// How a private key begins, whatever its file is called.
const KEY_HEADINGS: [&str; 5] = [
    "-----BEGIN OPENSSH PRIVATE KEY-----",
    "-----BEGIN RSA PRIVATE KEY-----",
    "-----BEGIN DSA PRIVATE KEY-----",
    "-----BEGIN EC PRIVATE KEY-----",
    "PuTTY-User-Key-File-",
];
pub(super) const LONGEST_KEY_HEADING: usize = 40;
/// No file of another size is looked into.
pub(super) const KEY_SIZES: RangeInclusive<u64> = 20..=16 << 10;

/// Adjusts the files that a [`Disk`](super::Disk) hides, which by default are the credentials that Git does not track.
///
/// Globs are as in `.gitignore`, from the top of the mount. The last one that matches decides.
#[derive(Clone, Default)]
pub struct Hidden {
    /// A glob that starts with `!` shows.
    lines: Vec<String>,
    matcher: Option<Gitignore>,
    /// Of the files that no glob matches, not even credentials are hidden.
    shows_the_rest: bool,
}

impl Hidden {
    /// For a folder that holds no secrets. No file is looked into.
    pub fn nothing() -> Self {
        Self {
            shows_the_rest: true,
            ..Self::default()
        }
    }

    pub fn hide(self, glob: &str) -> Result<Self, String> {
        self.with("", glob)
    }

    pub fn show(self, glob: &str) -> Result<Self, String> {
        self.with("!", glob)
    }

    /// Whether `path` is hidden for its name, if no glob speaks of it and Git does not track it.
    #[doc(hidden)]
    pub fn is_credential(path: &OsStr, is_directory: bool) -> bool {
        has_credential_name(path.as_bytes(), is_directory)
    }

    fn with(mut self, sign: &str, glob: &str) -> Result<Self, String> {
        // In a list of ignored files these two would begin a negation or a comment, and `./` would match nothing.
        let literal = if glob.starts_with(['!', '#']) {
            "\\"
        } else {
            ""
        };
        let anchored = glob
            .strip_prefix('.')
            .filter(|rest| rest.starts_with('/'))
            .unwrap_or(glob);
        self.lines.push(format!("{sign}{literal}{anchored}"));
        let mut builder = GitignoreBuilder::new("");
        builder
            .case_insensitive(cfg!(target_os = "macos"))
            .map_err(|error| error.to_string())?;
        for line in &self.lines {
            builder
                .add_line(None, line)
                .map_err(|error| error.to_string())?;
        }
        self.matcher = Some(builder.build().map_err(|error| error.to_string())?);
        Ok(self)
    }

    /// Whether a glob hides `path` or shows it, if any speaks of it or of a folder above it.
    pub(super) fn decides(&self, path: &[u8], is_directory: bool) -> Option<bool> {
        let by_globs = self.matcher.as_ref().and_then(|matcher| {
            let path = Path::new(OsStr::from_bytes(path));
            let found = matcher.matched_path_or_any_parents(path, is_directory);
            found.inner().map(|glob| !glob.is_whitelist())
        });
        by_globs.or(self.shows_the_rest.then_some(false))
    }

    pub(super) fn has_globs(&self) -> bool {
        self.matcher.is_some()
    }
}

fn is_among(name: &[u8], known: &[&str]) -> bool {
    // Many filesystems ignore case.
    known
        .iter()
        .any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
}

fn after<'a>(name: &'a [u8], start: &str) -> Option<&'a [u8]> {
    name.split_at_checked(start.len())
        .filter(|(head, _)| is_among(head, &[start]))
        .map(|(_, rest)| rest)
}

fn is_credential_file(name: &[u8]) -> bool {
    let has_word = |rest: &[u8], words| {
        rest.split(|byte| b".-_".contains(byte))
            .any(|word| is_among(word, words))
    };
    let is_variables = after(name, ".env.").is_some_and(|rest| !has_word(rest, &SAMPLE_WORDS));
    let is_key = KEY_NAMES
        .iter()
        .filter_map(|key| after(name, key))
        .any(|rest| !has_word(rest, &["pub"]));
    is_among(name, &FILES) || is_variables || is_key
}

/// A folder called `.env` is a Python environment, and no secret.
pub(super) fn has_credential_name(path: &[u8], is_directory: bool) -> bool {
    let mut names = path.rsplit(|&byte| byte == b'/');
    let is_file = !is_directory && names.clone().next().is_some_and(is_credential_file);
    is_file || names.any(|name| is_among(name, &FOLDERS))
}

/// Whether a file with this path, whose contents begin so, is hidden unless Git tracks it.
pub fn is_credential(path: &[u8], start: &[u8]) -> bool {
    has_credential_name(path, false) || is_private_key(start)
}

pub(super) fn is_private_key(start: &[u8]) -> bool {
    KEY_HEADINGS
        .iter()
        .any(|heading| start.starts_with(heading.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_known_by_name_and_samples_are_not() {
        for path in [
            ".env",
            "app/.ENV",
            ".env.local",
            ".env.production.local",
            "a/.aws/config",
            "id_rsa",
            "id_rsa_ci",
        ] {
            assert!(has_credential_name(path.as_bytes(), false), "{path}");
        }
        for path in [
            ".env.example",
            ".env.local.template",
            ".envrc",
            "env",
            "id_rsa.pub",
            ".env/bin/python",
        ] {
            assert!(!has_credential_name(path.as_bytes(), false), "{path}");
        }
        assert!(!has_credential_name(b".env", true) && has_credential_name(b".ssh", true));
    }

    #[test]
    fn the_last_glob_that_matches_decides() {
        let hidden = Hidden::default()
            .hide("*.pem")
            .unwrap()
            .show("./test/*.pem")
            .unwrap()
            .hide("vault")
            .unwrap();
        let decided = ["a/b.pem", "test/b.pem", "x/vault/key", "other"]
            .map(|path| hidden.decides(path.as_bytes(), false));
        assert_eq!(decided, [Some(true), Some(false), Some(true), None]);
    }
}
