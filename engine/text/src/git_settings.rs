//! What Git's own files say about which files count: its configuration, and where a repository keeps its index.

use crate::encoding::without_byte_order_mark;
use crate::git_index::Index;
use bstr::ByteSlice;
use ignore::gitignore::GitignoreBuilder;
use tellin_os::Os;

/// Git's own limit, which ends a file that includes itself.
const DEEPEST_INCLUDE: usize = 10;
const MOST_INCLUDES: usize = 100;

/// The contents of a regular file. Reading a pipe of that name could wait for ever.
pub(crate) async fn read_if_file(os: &dyn Os, path: &[u8]) -> Option<Vec<u8>> {
    os.stat(path).ok().filter(|found| found.is_file())?;
    os.read_file(path).await.ok()
}

/// `folder` ends in a slash.
fn resolve(folder: &[u8], path: &[u8]) -> Vec<u8> {
    if path.starts_with(b"/") {
        path.to_vec()
    } else {
        [folder, path].concat()
    }
}

/// The folders that hold a repository's own files, each with a final slash.
pub(crate) struct GitFolders {
    own: Vec<u8>,
    /// What all the work trees of a repository share.
    pub common: Vec<u8>,
}

impl GitFolders {
    /// `top` ends in a slash. In a linked work tree or a submodule, `.git` is a file that names the folder.
    pub async fn find(os: &dyn Os, top: &[u8]) -> Self {
        let link = read_if_file(os, &[top, b".git"].concat()).await;
        let named = link
            .as_deref()
            .and_then(|text| text.strip_prefix(b"gitdir:"));
        let own = [
            &resolve(top, named.map_or(b".git", <[u8]>::trim_ascii))[..],
            b"/",
        ]
        .concat();
        let common = match read_if_file(os, &[&own[..], b"commondir"].concat()).await {
            Some(path) => [&resolve(&own, path.trim_ascii())[..], b"/"].concat(),
            None => own.clone(),
        };
        Self { own, common }
    }

    /// An index that is missing or cannot be read tracks nothing.
    pub async fn index(&self, os: &dyn Os) -> Index {
        let read = async |name: &str| {
            let bytes = read_if_file(os, &[&self.own, name.as_bytes()].concat()).await;
            bytes
                .and_then(|bytes| Index::parse(&bytes).ok())
                .unwrap_or_default()
        };
        let mut index = read("index").await;
        if let Some(name) = index.shared_file() {
            let shared = read(name).await;
            index.merge(shared);
        }
        index
    }
}

/// Where the user's configuration is.
#[derive(Clone, Default)]
pub struct GitUser {
    home: Vec<u8>,
    /// The weakest first.
    files: Vec<Vec<u8>>,
    usual_excludes: Vec<u8>,
}

#[derive(Default)]
pub struct Settings {
    pub excludes_file: Vec<u8>,
    pub ignore_case: bool,
    /// As [`config_entries`] gives them, the weakest first.
    pub entries: Vec<(Vec<u8>, Vec<u8>)>,
}

impl GitUser {
    /// The variables that [`GitUser::new`] asks for.
    pub const VARIABLES: [&str; 5] = [
        "HOME",
        "XDG_CONFIG_HOME",
        "GIT_CONFIG_GLOBAL",
        "GIT_CONFIG_SYSTEM",
        "GIT_CONFIG_NOSYSTEM",
    ];

    pub fn new(variable: impl Fn(&str) -> Option<Vec<u8>>) -> Self {
        let [home, folder, global, system, no_system] = Self::VARIABLES.map(variable);
        let home = home.unwrap_or_default();
        let folder = folder
            .filter(|path| !path.is_empty())
            .unwrap_or_else(|| [&home[..], b"/.config"].concat());
        let mut files = Vec::new();
        if !no_system.is_some_and(|value| is_true(&value)) {
            files.push(system.unwrap_or_else(|| b"/etc/gitconfig".to_vec()));
        }
        match global {
            Some(file) => files.push(file),
            None => files.extend([
                [&folder[..], b"/git/config"].concat(),
                [&home[..], b"/.gitconfig"].concat(),
            ]),
        }
        Self {
            usual_excludes: [&folder[..], b"/git/ignore"].concat(),
            home,
            files,
        }
    }

    /// The user's own files of settings.
    pub fn files(&self) -> &[Vec<u8>] {
        &self.files
    }

    /// A path as a setting gives it. `folder` ends in a slash.
    pub fn expand(&self, folder: &[u8], path: &[u8]) -> Vec<u8> {
        match path.strip_prefix(b"~/") {
            Some(rest) => [&self.home[..], b"/", rest].concat(),
            None => resolve(folder, path),
        }
    }

    /// Whether `key` is `include.path`, or an `includeIf` whose `gitdir:` fits this repository.
    fn is_include(&self, key: &[u8], file_folder: &[u8], git: &GitFolders) -> bool {
        let condition = key
            .strip_prefix(b"includeif.")
            .and_then(|rest| rest.strip_suffix(b".path"));
        let Some((kind @ (b"gitdir" | b"gitdir/i"), glob)) =
            condition.and_then(|text| text.split_once_str(":"))
        else {
            return key == b"include.path";
        };
        let glob = match glob.strip_prefix(b"./") {
            Some(rest) => [file_folder, rest].concat(),
            None => self.expand(b"**/", glob),
        };
        let glob = glob.to_str_lossy() + if glob.ends_with(b"/") { "**" } else { "" };
        let mut builder = GitignoreBuilder::new(".");
        let built = builder
            .case_insensitive(kind == b"gitdir/i")
            .and_then(|rules| rules.add_line(None, &glob)?.build());
        built.is_ok_and(|rules| {
            rules
                .matched(git.own.to_str_lossy().trim_matches('/'), true)
                .is_ignore()
        })
    }

    /// The settings in force in the repository at `top`.
    pub(crate) async fn settings(&self, os: &dyn Os, top: &[u8], git: &GitFolders) -> Settings {
        let files = self.files.iter().cloned();
        let files = files.chain([[&git.common[..], b"config"].concat()]);
        self.read(os, top, git, files).await
    }

    /// The same, less those that the repository makes itself. `top` ends in a slash.
    pub async fn own_settings(&self, os: &dyn Os, top: &[u8]) -> Settings {
        let git = GitFolders::find(os, top).await;
        self.read(os, top, &git, self.files.iter().cloned()).await
    }

    async fn read(
        &self,
        os: &dyn Os,
        top: &[u8],
        git: &GitFolders,
        files: impl Iterator<Item = Vec<u8>>,
    ) -> Settings {
        let mut settings = Settings {
            excludes_file: self.usual_excludes.clone(),
            ..Settings::default()
        };
        let mut includes = 0;
        for file in files {
            let mut open = vec![ConfigFile::read(os, &file).await];
            while let Some(current) = open.last_mut() {
                let Some((key, value)) = current.entries.next() else {
                    open.pop();
                    continue;
                };
                if key == b"core.excludesfile" {
                    settings.excludes_file = self.expand(top, &value);
                } else if key == b"core.ignorecase" {
                    settings.ignore_case = is_true(&value);
                } else if self.is_include(&key, &current.folder, git) {
                    let path = self.expand(&current.folder, &value);
                    includes += 1;
                    if open.len() <= DEEPEST_INCLUDE && includes <= MOST_INCLUDES {
                        open.push(ConfigFile::read(os, &path).await);
                    }
                }
                settings.entries.push((key, value));
            }
        }
        settings
    }
}

impl GitUser {
    /// Every setting in force in the folder `top`, which ends in a slash and need not hold a repository.
    pub async fn all_settings(&self, os: &dyn Os, top: &[u8]) -> Settings {
        self.settings(os, top, &GitFolders::find(os, top).await)
            .await
    }
}

fn is_true(value: &[u8]) -> bool {
    !matches!(
        &value.to_ascii_lowercase()[..],
        b"" | b"0" | b"false" | b"no" | b"off"
    )
}

struct ConfigFile {
    folder: Vec<u8>,
    entries: std::vec::IntoIter<(Vec<u8>, Vec<u8>)>,
}

impl ConfigFile {
    async fn read(os: &dyn Os, path: &[u8]) -> Self {
        let text = read_if_file(os, path).await.unwrap_or_default();
        let folder = path[..path.rfind_byte(b'/').map_or(0, |slash| slash + 1)].to_vec();
        Self {
            folder,
            entries: config_entries(&text).into_iter(),
        }
    }
}

/// Each `section.subsection.name` with its value. Only the subsection keeps its capitals.
pub fn config_entries(text: &[u8]) -> Vec<(Vec<u8>, Vec<u8>)> {
    let mut rest = without_byte_order_mark(text);
    let (mut entries, mut section) = (Vec::new(), Vec::new());
    while !rest.trim_ascii_start().is_empty() {
        rest = rest.trim_ascii_start();
        if let Some((header, after)) = rest
            .strip_prefix(b"[")
            .and_then(|inside| inside.split_once_str("]"))
        {
            section = match header.split_once_str(" ") {
                Some((name, mut quoted)) => {
                    [name.to_ascii_lowercase(), take_value(&mut quoted)].join(&b'.')
                }
                None => header.to_ascii_lowercase(),
            };
            rest = after;
            continue;
        }
        let name_length = rest
            .iter()
            .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'-')
            .count();
        let key = [
            &section[..],
            b".",
            &rest[..name_length].to_ascii_lowercase(),
        ]
        .concat();
        rest = &rest[name_length..];
        let written = take_value(&mut rest);
        // A name alone means true.
        entries.push((
            key,
            written
                .strip_prefix(b"=")
                .map_or(&b"true"[..], <[u8]>::trim_ascii_start)
                .to_vec(),
        ));
    }
    entries
}

/// The rest of a line, without its comment, quotes and outer spaces.
fn take_value(rest: &mut &[u8]) -> Vec<u8> {
    let (mut value, mut kept, mut quoted) = (Vec::new(), 0, false);
    while let Some(&byte) = rest.split_off_first() {
        match byte {
            b'\n' => break,
            b'#' | b';' if !quoted => *rest = &rest[rest.find_byte(b'\n').unwrap_or(rest.len())..],
            b' ' | b'\t' | b'\r' if !quoted => {
                value.extend((!value.is_empty()).then_some(byte));
                continue;
            }
            b'"' => quoted = !quoted,
            b'\\' => value.extend(rest.split_off_first().and_then(|&escaped| match escaped {
                b'\n' => None,
                b'n' => Some(b'\n'),
                b't' => Some(b'\t'),
                b'b' => Some(8),
                other => Some(other),
            })),
            _ => value.push(byte),
        }
        kept = if matches!(byte, b'#' | b';') && !quoted {
            kept
        } else {
            value.len()
        };
    }
    value.truncate(kept);
    value
}
