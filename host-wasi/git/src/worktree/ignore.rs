//! `.gitignore`, `info/exclude` and the user's own list.

use crate::paths::folders_of;
use crate::prelude::*;
use crate::repository::read_optional;
use std::rc::Rc;
use tellin_text::encoding::without_byte_order_mark;
use tellin_text::ignores::{Dialect, Gitignore, parse_rules, verdict};

/// The rules of one file.
struct List {
    name: Vec<u8>,
    text: Vec<u8>,
    ignores_case: bool,
    rules: Gitignore,
}

fn ask(rules: &Gitignore, path: &[u8], is_folder: bool) -> Option<bool> {
    verdict(rules.matched(&*path.to_str_lossy(), is_folder))
}

impl List {
    fn new(repo: &Repository, name: &[u8], text: Vec<u8>) -> Option<Rc<Self>> {
        let text = Some(text).filter(|text| !text.is_empty())?;
        let ignores_case = repo.config.flag("core.ignorecase", false);
        Some(Rc::new(Self {
            name: name.into(),
            rules: parse_rules(&text, Dialect::Git, ignores_case),
            text,
            ignores_case,
        }))
    }

    /// `path` starts at the file's folder.
    fn decide(self: &Rc<Self>, path: &[u8], is_folder: bool) -> Option<Decision> {
        Some(Decision {
            is_ignored: ask(&self.rules, path, is_folder)?,
            list: self.clone(),
            path: path.into(),
            is_folder,
        })
    }
}

pub struct Decision {
    pub is_ignored: bool,
    list: Rc<List>,
    path: Vec<u8>,
    is_folder: bool,
}

impl Decision {
    /// The rule's file, line and text, with colons between them.
    pub fn origin(&self) -> Vec<u8> {
        let decides = |(_, line): &(usize, &[u8])| {
            let rule = parse_rules(line, Dialect::Git, self.list.ignores_case);
            ask(&rule, &self.path, self.is_folder).is_some()
        };
        let lines = without_byte_order_mark(&self.list.text).lines().enumerate();
        let (index, line) = lines.filter(decides).last().unwrap_or_default();
        let bare = line.trim_end_with(|letter| letter == ' ');
        let rule = if bare.ends_with(b"\\") { line } else { bare };
        joined!(self.list.name, format!(":{}:", index + 1), rule)
    }
}

pub struct Ignores<'a> {
    repo: &'a Repository,
    /// Those of the command line, which come first.
    given: Option<Rc<List>>,
    /// Those that come last, the strongest first.
    general: Vec<Rc<List>>,
    /// By the folder's path with a slash. `None` if these files are not read.
    of_folders: Option<Map<Vec<u8>, Option<Rc<List>>>>,
}

impl<'a> Ignores<'a> {
    /// Only these patterns.
    pub fn given(repo: &'a Repository, patterns: &[&[u8]]) -> Self {
        Self {
            repo,
            given: List::new(repo, b"", patterns.join(&b'\n')),
            general: Vec::new(),
            of_folders: None,
        }
    }

    /// These patterns, and those in git's files.
    pub async fn standard(repo: &'a Repository, patterns: &[&[u8]]) -> Outcome<Self> {
        let users = repo.config.path(repo, "core.excludesfile");
        let users = users.unwrap_or_else(|| repo.config.excludes_file.clone());
        let mut general = Vec::new();
        for path in [joined!(repo.common, "info/exclude"), users] {
            let text = read_optional(&*repo.os, &path).await.ok().flatten();
            let name = path.strip_prefix(&repo.top[..]).unwrap_or(&path);
            general.extend(List::new(repo, name, text.unwrap_or_default()));
        }
        Ok(Self {
            general,
            of_folders: Some(Map::default()),
            ..Self::given(repo, patterns)
        })
    }

    /// Spares a look for the file. `folder` ends in a slash, unless it is the top.
    pub fn note_no_list_in(&mut self, folder: &[u8]) {
        if let Some(known) = &mut self.of_folders {
            known.insert(folder.into(), None);
        }
    }

    async fn list_in(&mut self, folder: &[u8]) -> Outcome<Option<Rc<List>>> {
        let (repo, Some(known)) = (self.repo, &mut self.of_folders) else {
            return Ok(None);
        };
        if let Some(list) = known.get(folder) {
            return Ok(list.clone());
        }
        let name = joined!(folder, ".gitignore");
        let (file, mut list) = (repo.file(&name), None);
        if repo.os.lstat(&file).is_ok_and(|found| found.is_file()) {
            let text = repo.os.read_file(&file).await.about("cannot read", &name)?;
            list = List::new(repo, &name, text);
        }
        Ok(known.entry(folder.into()).or_insert(list).clone())
    }

    /// What the rules say of `path` itself, whatever holds for its folders.
    async fn decide_own(&mut self, path: &[u8], is_folder: bool) -> Outcome<Option<Decision>> {
        let from_top = |list: &Rc<List>| list.decide(path, is_folder);
        if let Some(decision) = self.given.as_ref().and_then(from_top) {
            return Ok(Some(decision));
        }
        let starts = folders_of(path).rev().map(|folder| folder.len() + 1);
        for start in starts.chain([0]) {
            if let Some(list) = self.list_in(&path[..start]).await?
                && let Some(decision) = list.decide(&path[start..], is_folder)
            {
                return Ok(Some(decision));
            }
        }
        Ok(self.general.iter().find_map(from_top))
    }

    /// Nothing in an ignored folder can be kept.
    pub async fn decide(&mut self, path: &[u8], is_folder: bool) -> Outcome<Option<Decision>> {
        for folder in folders_of(path) {
            let decision = self.decide_own(folder, true).await?;
            if decision.as_ref().is_some_and(|found| found.is_ignored) {
                return Ok(decision);
            }
        }
        self.decide_own(path, is_folder).await
    }

    pub async fn covers(&mut self, path: &[u8], is_folder: bool) -> Outcome<bool> {
        let decision = self.decide(path, is_folder).await?;
        Ok(decision.is_some_and(|found| found.is_ignored))
    }

    /// The same, for a path whose folder is known not to be ignored.
    pub async fn covers_itself(&mut self, path: &[u8], is_folder: bool) -> Outcome<bool> {
        let decision = self.decide_own(path, is_folder).await?;
        Ok(decision.is_some_and(|found| found.is_ignored))
    }
}
