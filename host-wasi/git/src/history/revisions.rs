//! The names of objects, such as `HEAD~2:src`, and ranges of commits.

use super::walk::{Walk, merge_bases};
use crate::diff::report::compile;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use crate::store::object::Tag;
use crate::store::refs::BRANCHES;
use tellin_text::regex::{Flavor, RegexOptions};

const DEEPEST_TAG: usize = 100;

/// One end of a range, or a revision by itself.
pub struct Revision {
    pub id: Id,
    /// As the user wrote it.
    pub name: Vec<u8>,
    pub is_excluded: bool,
}

/// Where `byte` first is outside braces.
fn find_outside_braces(text: &[u8], wanted: &[u8]) -> Option<usize> {
    let mut depth = 0;
    text.iter().position(|byte| {
        depth += i32::from(*byte == b'{') - i32::from(*byte == b'}');
        depth == 0 && wanted.contains(byte)
    })
}

pub fn unknown(word: &[u8]) -> Failure {
    Failure::Fatal(format!(
        "ambiguous argument '{}': unknown revision or path not in the working tree.\n\
         Use '--' to separate paths from revisions, like this:\n'git <command> [<revision>...] -- [<file>...]'",
        show(word)
    ))
}

impl Repository {
    /// Follows tags, and a commit to its tree, until it finds this kind; or without one, until it finds no tag.
    pub async fn peel(&self, mut id: Id, wanted: Option<Kind>) -> Outcome<Option<Id>> {
        for _ in 0..DEEPEST_TAG {
            let object = self.objects.read(id).await?;
            id = match object.kind {
                kind if Some(kind) == wanted => return Ok(Some(id)),
                Kind::Tag => Tag::parse(id, &object.data)?.target,
                _ if wanted.is_none() => return Ok(Some(id)),
                Kind::Commit => self.objects.commit(id).await?.tree,
                _ => break,
            };
        }
        Ok(None)
    }

    pub async fn peel_to(&self, kind: Kind, id: Id) -> Outcome<Id> {
        match self.peel(id, Some(kind)).await? {
            Some(id) => Ok(id),
            None => fatal!("{id} is not a {kind}"),
        }
    }

    /// What was checked out so many checkouts ago.
    pub async fn earlier_checkout(&self, count: usize) -> Outcome<Option<String>> {
        let log = self.reflog("HEAD").await?;
        Ok(count
            .checked_sub(1)
            .and_then(|skipped| log.iter().filter_map(|entry| entry.checkout()).nth(skipped))
            .map(|(from, _)| from))
    }

    /// The full name of the reference that `name` means, which may be such as `@{u}` or `@{-1}`.
    pub async fn ref_named(&self, name: &str) -> Outcome<Option<(String, Id)>> {
        let name = match name
            .strip_suffix('}')
            .and_then(|name| name.split_once("@{"))
        {
            None if name == "@" => "HEAD".into(),
            None => name.into(),
            Some((branch, "u" | "upstream")) => {
                let branch = match branch {
                    "" | "HEAD" => self.head().await?.branch.unwrap_or_default(),
                    _ => format!("{BRANCHES}{branch}"),
                };
                self.upstream_of(&branch).ok_or_else(|| {
                    Failure::Fatal(format!(
                        "no upstream configured for branch '{}'",
                        branch.trim_start_matches(BRANCHES)
                    ))
                })?
            }
            Some(("", count)) if let Some(Ok(count)) = count.strip_prefix('-').map(str::parse) => {
                self.earlier_checkout(count).await?.unwrap_or_default()
            }
            Some(_) => return Ok(None),
        };
        self.find_ref(&name).await
    }

    async fn find_in_reflog(&self, name: &str, selector: &str) -> Outcome<Option<Id>> {
        let Ok(count) = selector.parse::<usize>() else {
            unsupported!("the revision '{name}@{{{selector}}}'")
        };
        let full = match name {
            "" => self.head().await?.branch.unwrap_or("HEAD".into()),
            _ if let Some((full, _)) = self.ref_named(name).await? => full,
            _ => return Ok(None),
        };
        let log = self.reflog(&full).await?;
        match log.get(count) {
            Some(entry) => Ok(Some(entry.id)),
            None => fatal!("log for '{name}' only has {} entries", log.len()),
        }
    }

    async fn resolve_name(&self, name: &str) -> Outcome<Option<Id>> {
        if let Some(id) = Id::from_hex(name.as_bytes()) {
            return Ok(Some(id));
        } else if let Some((_, id)) = self.ref_named(name).await? {
            return Ok(Some(id));
        }
        match name
            .strip_suffix('}')
            .and_then(|name| name.split_once("@{"))
        {
            Some(("", count)) if let Some(Ok(count)) = count.strip_prefix('-').map(str::parse) => {
                return Ok(self
                    .earlier_checkout(count)
                    .await?
                    .and_then(|name| Id::from_hex(name.as_bytes())));
            }
            Some((name, selector)) => return self.find_in_reflog(name, selector).await,
            None => {}
        }
        // `git describe` puts the digits after `-g`.
        let digits = name
            .rsplit_once("-g")
            .map_or(name, |(_, digits)| digits)
            .to_ascii_lowercase();
        if !(4..40).contains(&digits.len()) {
            return Ok(None);
        }
        match self.objects.starting_with(&digits).await?[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            _ => fatal!("short object ID {name} is ambiguous"),
        }
    }

    /// Applies one of `^N`, `~N` and `^{KIND}`, and takes it from `rest`.
    async fn apply_suffix(&self, id: Id, rest: &mut &[u8]) -> Outcome<Option<Id>> {
        if let Some((kind, after)) = rest
            .strip_prefix(b"^{")
            .and_then(|inside| inside.split_once_str("}"))
        {
            *rest = after;
            return match (kind, Kind::from_bytes(kind).ok()) {
                (b"object", _) => Ok(self.objects.find(id).await?.map(|_| id)),
                ([_, ..], None) => unsupported!("'^{{{}}}' in a revision", show(kind)),
                (_, kind) => self.peel(id, kind).await,
            };
        }
        let (mark, digits) = (
            rest[0],
            &rest[1..][..rest[1..]
                .iter()
                .take_while(|byte| byte.is_ascii_digit())
                .count()],
        );
        *rest = &rest[1 + digits.len()..];
        let count: usize = if digits.is_empty() {
            1
        } else {
            number(digits).unwrap_or(usize::MAX)
        };
        let (parent, generations) = match mark {
            b'~' => (0, count),
            b'^' => (count.saturating_sub(1), count.min(1)),
            _ => return Ok(None),
        };
        let mut commit = self.peel(id, Some(Kind::Commit)).await?;
        for _ in 0..generations {
            let Some(child) = commit else { break };
            commit = self
                .objects
                .commit(child)
                .await?
                .parents
                .get(parent)
                .copied();
        }
        Ok(commit)
    }

    async fn resolve_commit_part(&self, text: &[u8]) -> Outcome<Option<Id>> {
        let (name, mut rest) =
            text.split_at(find_outside_braces(text, b"^~").unwrap_or(text.len()));
        let mut found = self.resolve_name(&show(name)).await?;
        while let Some(id) = found.filter(|_| !rest.is_empty()) {
            if let [b'^', mark @ (b'!' | b'@' | b'-'), ..] = rest {
                unsupported!("'^{}' in a revision", char::from(*mark));
            }
            found = self.apply_suffix(id, &mut rest).await?;
        }
        Ok(found)
    }

    /// What `REVISION:PATH` or `:PATH` names, with the path from the top.
    pub async fn resolve_file(&self, text: &[u8]) -> Outcome<Option<(Vec<u8>, Version)>> {
        let Some(colon) = find_outside_braces(text, b":") else {
            return Ok(None);
        };
        let (stage, path) = match (colon, &text[colon + 1..]) {
            (0, [stage @ b'0'..=b'3', b':', path @ ..]) => (usize::from(stage - b'0'), path),
            (_, path) => (0, path),
        };
        let is_relative = path.starts_with(b"./") || path.starts_with(b"../");
        let path = if is_relative {
            self.path_from_top(path)?
        } else {
            path.into()
        };
        let version = if colon == 0 {
            let index = Index::read(self).await?;
            stage.checked_sub(1).map_or(index.version(&path), |stage| {
                index.conflicts.get(&path)?[stage]
            })
        } else if let Some(id) = self.resolve_commit_part(&text[..colon]).await? {
            self.find_in_tree(self.peel_to(Kind::Tree, id).await?, &path)
                .await?
        } else {
            None
        };
        Ok(version.map(|version| (path, version)))
    }

    /// The newest commit whose message matches, of all that a reference leads to.
    async fn find_by_message(&self, pattern: &[u8]) -> Outcome<Option<Id>> {
        if pattern.starts_with(b"!") {
            unsupported!("':/!' in a revision");
        }
        let Ok(regex) = compile(&[pattern], RegexOptions::new(Flavor::Extended)) else {
            return Ok(None);
        };
        let (mut walk, tips) = (Walk::new(self), self.refs("refs/").await?);
        for id in self
            .head()
            .await?
            .commit
            .into_iter()
            .chain(tips.into_values().rev())
        {
            if let Some(commit) = self.peel(id, Some(Kind::Commit)).await? {
                walk.include(commit).await?;
            }
        }
        while let Some(commit) = walk.next().await? {
            if regex.is_match(&commit.record.message) {
                return Ok(Some(commit.id));
            }
        }
        regex.check().map_err(Failure::Fatal).map(|()| None)
    }

    pub async fn resolve(&self, text: &[u8]) -> Outcome<Option<Id>> {
        if !self.is_present() {
            return Ok(None);
        }
        Box::pin(async {
            match find_outside_braces(text, b":") {
                Some(0)
                    if let [b':', b'/', pattern @ ..] = text
                        && !pattern.is_empty() =>
                {
                    self.find_by_message(pattern).await
                }
                Some(_) => Ok(self
                    .resolve_file(text)
                    .await?
                    .map(|(_, version)| version.id)),
                None => self.resolve_commit_part(text).await,
            }
        })
        .await
    }

    pub async fn resolve_as(&self, kind: Kind, text: &[u8]) -> Outcome<Id> {
        match self.resolve(text).await? {
            Some(id) => self.peel_to(kind, id).await,
            None => fatal!("not a valid object name: '{}'", show(text)),
        }
    }

    /// A revision, `^A`, `A..B` or `A...B`. What is excluded comes last. It is empty if `word` is none of these.
    pub async fn resolve_range(&self, word: &[u8]) -> Outcome<Vec<Revision>> {
        let revision = |id, name: &[u8], is_excluded| Revision {
            id,
            name: name.into(),
            is_excluded,
        };
        if let Some((left, right)) = word.split_once_str("..").filter(|_| word != b"..") {
            let is_symmetric = right.starts_with(b".");
            let [left, right] = [left, &right[usize::from(is_symmetric)..]]
                .map(|name| if name.is_empty() { b"HEAD" } else { name });
            if let (Some(from), Some(to)) = (self.resolve(left).await?, self.resolve(right).await?)
            {
                let mut range = vec![
                    revision(to, right, false),
                    revision(from, left, !is_symmetric),
                ];
                if is_symmetric {
                    let bases = merge_bases(
                        self,
                        self.peel_to(Kind::Commit, from).await?,
                        self.peel_to(Kind::Commit, to).await?,
                    )
                    .await?;
                    range.extend(bases.into_iter().map(|base| revision(base, b"", true)));
                }
                return Ok(range);
            }
        }
        let name = word.strip_prefix(b"^").unwrap_or(word);
        Ok(Vec::from_iter(
            self.resolve(name)
                .await?
                .map(|id| revision(id, name, name.len() < word.len())),
        ))
    }

    fn names_file(&self, word: &[u8]) -> bool {
        match word {
            [b':', b'/' | b'!' | b'^'] => true,
            [b':', b'/', path @ ..] => self.os.lstat(&self.file(path)).is_ok(),
            [b':', b'!' | b'^', path @ ..] | path => self.os.lstat(path).is_ok(),
        }
    }

    /// Whether a word that is not after `--` can be taken for a path.
    pub fn looks_like_path(&self, word: &[u8]) -> bool {
        word.find_byteset(b"*?[").is_some() || word.starts_with(b":(") || self.names_file(word)
    }

    /// Reads `[REVISION]... [--] [PATH]...`, with the revisions of each word apart.
    pub async fn revisions_and_paths(
        &self,
        words: &[Vec<u8>],
        paths: Option<&[Vec<u8>]>,
    ) -> Outcome<(Vec<Vec<Revision>>, Pathspec)> {
        let mut revisions = Vec::new();
        for (index, word) in words.iter().enumerate() {
            match (self.resolve_range(word).await?, paths) {
                (range, Some(_)) if range.is_empty() => fatal!("bad revision '{}'", show(word)),
                (range, None) if range.is_empty() => {
                    return match words[index..]
                        .iter()
                        .find(|word| !self.looks_like_path(word))
                    {
                        Some(word) if let Some((tree, path)) = word.split_once_str(":") => {
                            if !tree.is_empty() && self.resolve(tree).await?.is_none() {
                                fatal!("invalid object name '{}'.", show(tree));
                            }
                            fatal!("path '{}' does not exist in '{}'", show(path), show(tree))
                        }
                        Some(word) => Err(unknown(word)),
                        None => Ok((revisions, Pathspec::parse(self, &words[index..])?)),
                    };
                }
                (_, None) if self.names_file(word) => fatal!(
                    "ambiguous argument '{}': both revision and filename\nUse '--' to separate paths from revisions",
                    show(word)
                ),
                (range, _) => revisions.push(range),
            }
        }
        Ok((revisions, Pathspec::parse(self, paths.unwrap_or_default())?))
    }
}
