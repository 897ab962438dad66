//! The ignore rules in force during a walk through folders. The caller walks, and the `ignore` crate matches.

pub use crate::git_settings::GitUser;
pub use ignore::overrides::{Override, OverrideBuilder};
pub use ignore::types::{Types, TypesBuilder};
pub use ignore::{Match, gitignore::Gitignore};

use crate::encoding::without_byte_order_mark;
use crate::git_index::Index;
use crate::git_settings::{GitFolders, read_if_file};
use bstr::ByteSlice;
use ignore::gitignore::GitignoreBuilder;
use tellin_os::Os;

const NAMED_CLASSES: [(&str, &str); 8] = [
    ("[:alnum:]", "a-zA-Z0-9"),
    ("[:alpha:]", "a-zA-Z"),
    ("[:blank:]", " \t"),
    ("[:digit:]", "0-9"),
    ("[:lower:]", "a-z"),
    ("[:space:]", " \t\r"),
    ("[:upper:]", "A-Z"),
    ("[:xdigit:]", "0-9a-fA-F"),
];

/// Whose reading of the rules to follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Braces are plain characters, classes have names, and `core.ignoreCase` counts.
    Git,
    /// Braces list alternatives.
    Ripgrep,
}

/// Which rules count.
#[derive(Clone)]
pub struct Sources {
    pub dialect: Dialect,
    /// Files such as `.ignore`, the strongest first. They outrank Git's, and count above a repository too.
    pub other_names: Vec<&'static str>,
    /// `.gitignore` files.
    pub gitignore: bool,
    /// Whether Git's rules count only inside a repository.
    pub needs_repository: bool,
    /// `.git/info/exclude`.
    pub exclude: bool,
    /// The user's global file, which `core.excludesFile` may name.
    pub global: Option<GitUser>,
    /// The files in the folders above the root.
    pub parents: bool,
    /// Whether the rules match in either case, whatever Git's settings.
    pub ignore_case: bool,
    /// Whether to read the index, for [`Ignores::is_tracked`].
    pub index: bool,
}

impl Sources {
    /// Only the `.gitignore` files from the root down.
    pub const GITIGNORE: Self = Self {
        dialect: Dialect::Git,
        other_names: Vec::new(),
        gitignore: true,
        needs_repository: false,
        exclude: false,
        global: None,
        parents: false,
        ignore_case: false,
        index: false,
    };
}

/// Respells one of Git's patterns so that the `ignore` crate reads it as Git does.
fn as_git_reads(mut line: &str) -> String {
    let (mut glob, mut class_start) = (String::new(), None);
    while let Some(letter) = line.chars().next() {
        if class_start.is_some()
            && let Some((name, members)) = NAMED_CLASSES
                .iter()
                .find(|(name, _)| line.starts_with(name))
        {
            glob.push_str(members);
            line = &line[name.len()..];
            continue;
        }
        line = &line[letter.len_utf8()..];
        match (letter, class_start) {
            ('\\', _) if !line.is_empty() => {
                let (escaped, rest) = line.split_at(line.ceil_char_boundary(1));
                // The crate knows no escapes in a class. A NUL, which no name holds, keeps `!` from coming first.
                let guard = if matches!(escaped, "!" | "^") {
                    "\0"
                } else {
                    ""
                };
                glob.extend([if class_start.is_some() { guard } else { "\\" }, escaped]);
                line = rest;
                continue;
            }
            ('{' | '}', None) => glob.push('\\'),
            ('[', None) => {
                class_start = Some(glob.len() + 1 + usize::from(line.starts_with(['!', '^'])))
            }
            (']', Some(start)) if glob.len() > start => class_start = None,
            _ => {}
        }
        glob.push(letter);
    }
    glob
}

/// The rules of one file, for paths that start at its folder. A line that cannot be read matches nothing, as in Git.
pub fn parse_rules(text: &[u8], dialect: Dialect, ignore_case: bool) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    let _ = builder
        .allow_unclosed_class(dialect == Dialect::Ripgrep)
        .case_insensitive(ignore_case);
    for line in without_byte_order_mark(text).lines() {
        let line = line.to_str_lossy();
        let _ = builder.add_line(
            None,
            &if dialect == Dialect::Git {
                as_git_reads(&line).into()
            } else {
                line
            },
        );
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// True to ignore, false to keep, and `None` if nothing matched.
pub fn verdict<T>(found: Match<T>) -> Option<bool> {
    (!found.is_none()).then(|| found.is_ignore())
}

#[derive(Default)]
struct Repository {
    /// `info/exclude`, then the global file.
    rules: Vec<Gitignore>,
    ignore_case: bool,
    index: Index,
}

#[derive(Default)]
struct Folder {
    /// The length of its absolute path, with a final slash.
    length: usize,
    /// One for each of [`Sources::other_names`].
    others: Vec<Option<Gitignore>>,
    gitignore: Option<Gitignore>,
    /// Set at the top of one.
    repository: Option<Repository>,
}

pub struct Ignores {
    sources: Sources,
    /// The absolute path of the latest entry.
    path: Vec<u8>,
    /// From `/` down to the latest folder entered.
    folders: Vec<Folder>,
    /// How many of them lie above the root.
    above: usize,
}

impl Ignores {
    /// Reads the rules of the folder `root` and of those above it.
    pub async fn new(os: &dyn Os, root: &[u8], sources: Sources) -> tellin_os::Result<Self> {
        let real = os.real_path(root)?;
        let names: Vec<&[u8]> = real
            .split_str("/")
            .filter(|name| !name.is_empty())
            .collect();
        let mut ignores = Self {
            sources,
            path: Vec::new(),
            folders: Vec::new(),
            above: names.len(),
        };
        for name in [&b""[..]].into_iter().chain(names) {
            ignores.path.extend_from_slice(name);
            ignores.enter(os).await;
        }
        Ok(ignores)
    }

    /// Moves to the entry called `name`. Those of the root have a `depth` of 1.
    pub fn visit(&mut self, depth: usize, name: &[u8]) {
        self.folders.truncate(self.above + depth);
        self.path
            .truncate(self.folders.last().map_or(0, |folder| folder.length));
        self.path.extend_from_slice(name);
    }

    /// Reads the rules of the folder that was visited last, before its entries are.
    pub async fn enter(&mut self, os: &dyn Os) {
        self.path.push(b'/');
        let mut folder = Folder {
            length: self.path.len(),
            ..Folder::default()
        };
        if os.lstat(&[&self.path[..], b".git"].concat()).is_ok() {
            folder.repository = Some(self.read_repository(os).await);
        }
        if self.sources.parents || self.folders.len() >= self.above {
            let repository = folder
                .repository
                .as_ref()
                .or(self.repository().map(|(_, repository)| repository));
            let ignore_case = repository.is_some_and(|repository| repository.ignore_case);
            let read = async |name: &str| {
                self.read(os, &[&self.path, name.as_bytes()].concat(), ignore_case)
                    .await
            };
            for name in &self.sources.other_names {
                folder.others.push(read(name).await);
            }
            if self.sources.gitignore {
                folder.gitignore = read(".gitignore").await;
            }
        }
        self.folders.push(folder);
    }

    /// Takes `text` for the `.gitignore` of the folder that was entered last, in place of what was read.
    pub fn replace_gitignore(&mut self, text: &[u8]) {
        let ignore_case = self.sources.ignore_case
            || self
                .repository()
                .is_some_and(|(_, repository)| repository.ignore_case);
        if let Some(folder) = self.folders.last_mut() {
            folder.gitignore = Some(parse_rules(text, self.sources.dialect, ignore_case));
        }
    }

    async fn read(&self, os: &dyn Os, path: &[u8], ignore_case: bool) -> Option<Gitignore> {
        Some(parse_rules(
            &read_if_file(os, path).await?,
            self.sources.dialect,
            ignore_case || self.sources.ignore_case,
        ))
    }

    async fn read_repository(&self, os: &dyn Os) -> Repository {
        let git = GitFolders::find(os, &self.path).await;
        let (mut repository, mut files) = (Repository::default(), Vec::new());
        if self.sources.exclude {
            files.push([&git.common[..], b"info/exclude"].concat());
        }
        if let Some(user) = &self.sources.global {
            let settings = user.settings(os, &self.path, &git).await;
            repository.ignore_case = settings.ignore_case && self.sources.dialect == Dialect::Git;
            files.push(settings.excludes_file);
        }
        for file in files {
            repository
                .rules
                .extend(self.read(os, &file, repository.ignore_case).await);
        }
        if self.sources.index {
            repository.index = git.index(os).await;
        }
        repository
    }

    /// The innermost one, with the position of its top among the folders.
    fn repository(&self) -> Option<(usize, &Repository)> {
        self.folders
            .iter()
            .enumerate()
            .rev()
            .find_map(|(top, folder)| Some((top, folder.repository.as_ref()?)))
    }

    /// Whether the entry that was visited last is ignored, if any rule matches it.
    pub fn decide(&self, is_folder: bool) -> Option<bool> {
        let ask = |folder: &Folder, rules: &Gitignore| {
            verdict(rules.matched(&*self.path[folder.length..].to_str_lossy(), is_folder))
        };
        let ask_others = |kind: usize| {
            self.folders
                .iter()
                .rev()
                .find_map(|folder| ask(folder, folder.others.get(kind)?.as_ref()?))
        };
        if let Some(decided) = (0..self.sources.other_names.len()).find_map(ask_others) {
            return Some(decided);
        }
        let (top, wider_rules) = match self.repository() {
            Some((top, repository)) => (top, &repository.rules[..]),
            None if self.sources.needs_repository => return None,
            None => (0, &[][..]),
        };
        let nearest = self.folders[top..]
            .iter()
            .rev()
            .find_map(|folder| ask(folder, folder.gitignore.as_ref()?));
        nearest.or_else(|| {
            wider_rules
                .iter()
                .find_map(|rules| ask(&self.folders[top], rules))
        })
    }

    /// Whether Git tracks the entry that was visited last, or anything in it.
    pub fn is_tracked(&self) -> bool {
        self.repository()
            .is_some_and(|(top, Repository { index, .. })| {
                let path = &self.path[self.folders[top].length..];
                index.contains(path) || index.contains_below(path)
            })
    }
}
