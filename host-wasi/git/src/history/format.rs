//! How a commit is written out: `--pretty` and its relatives.

use super::dates;
use super::identity::{Mailmap, Signature, person};
use crate::prelude::*;
use crate::store::object::Commit;
use crate::store::refs::{BRANCHES, REMOTES, TAGS};
use unicode_width::UnicodeWidthStr;

options! {
    pub mod pretty;
    ONELINE = "--oneline": "a short name and the subject",
    FORMAT = "--format=FORMAT": "oneline, short, medium, full, fuller, or text with placeholders such as %h %an %s",
    PRETTY = "--pretty[=FORMAT]": "the same",
    ABBREV_COMMIT = "--abbrev-commit": "shorten the commit's name",
    DATE = "--date=STYLE": "default, iso, iso-strict, rfc, short, raw, unix, relative or format:...",
    DECORATE = "--decorate[=HOW]": "short, auto or no: name the references to each commit",
    NO_DECORATE = "--no-decorate": "do not",
}

#[derive(Clone, PartialEq, Eq)]
pub enum Layout {
    Oneline,
    Short,
    Medium,
    Full,
    Fuller,
    /// With whether a newline follows each commit, and not only goes between them.
    Custom(Vec<u8>, bool),
}

impl Layout {
    fn named(text: &[u8]) -> Outcome<Self> {
        Ok(match text {
            b"oneline" => Self::Oneline,
            b"short" => Self::Short,
            b"medium" => Self::Medium,
            b"full" => Self::Full,
            b"fuller" => Self::Fuller,
            _ if let Some(template) = text.strip_prefix(b"format:") => {
                Self::Custom(template.into(), false)
            }
            _ if let Some(template) = text.strip_prefix(b"tformat:") => {
                Self::Custom(template.into(), true)
            }
            _ if text.is_empty() || text.contains(&b'%') => Self::Custom(text.into(), true),
            _ => unsupported!("the format '{}'", show(text)),
        })
    }

    pub fn ends_each_commit(&self) -> bool {
        matches!(self, Self::Oneline | Self::Custom(_, true))
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Custom(template, _) if template.is_empty())
    }
}

pub struct Formatter<'a> {
    repo: &'a Repository,
    pub layout: Layout,
    pub abbreviates: bool,
    date_style: Vec<u8>,
    decorates: bool,
    /// Filled only if it is needed.
    decorations: Map<Id, Vec<String>>,
    pub mailmap: Mailmap,
    /// The tree of the notes, if they are shown.
    notes: Option<Id>,
    /// The name and the reason of the entry of a reference's log that is being shown.
    pub log_entry: Option<[Vec<u8>; 2]>,
}

async fn decorations(repo: &Repository) -> Outcome<Map<Id, Vec<String>>> {
    let (head, mut names) = (repo.head().await?, Map::<Id, Vec<String>>::default());
    if let Some(commit) = head.commit {
        names.insert(
            commit,
            vec![
                head.branch_name()
                    .map_or("HEAD".into(), |branch| format!("HEAD -> {branch}")),
            ],
        );
    }
    for (name, id) in repo.refs("refs/").await?.into_iter().rev() {
        let (label, id) = match (
            name.strip_prefix(TAGS),
            name.strip_prefix(BRANCHES).or(name.strip_prefix(REMOTES)),
        ) {
            _ if head.branch.as_ref() == Some(&name) => continue,
            (Some(tag), _) => (
                format!("tag: {tag}"),
                repo.peel(id, None).await?.unwrap_or(id),
            ),
            (_, Some(branch)) => (branch.into(), id),
            _ if name == "refs/stash" => (name, id),
            _ => continue,
        };
        names.entry(id).or_default().push(label);
    }
    Ok(names)
}

/// Each line after four spaces.
fn put_indented(out: &mut Vec<u8>, text: &[u8], expands_tabs: bool) {
    for line in text
        .lines()
        .map(<[u8]>::trim_ascii_end)
        .skip_while(|line| line.is_empty())
    {
        put!(out, "    ");
        let mut cells = line.split_str("\t").peekable();
        while let Some(cell) = cells.next() {
            match cells.peek() {
                Some(_) if expands_tabs => put!(out, cell, " ".repeat(8 - show(cell).width() % 8)),
                Some(_) => put!(out, cell, "\t"),
                None => put!(out, cell, "\n"),
            }
        }
    }
}

impl<'a> Formatter<'a> {
    pub async fn new(repo: &'a Repository, args: &Arguments, usual: Layout) -> Outcome<Self> {
        if !repo.refs("refs/replace/").await?.is_empty() {
            unsupported!("a history with replaced objects");
        }
        let chosen = args.last_of(&[pretty::ONELINE, pretty::FORMAT, pretty::PRETTY]);
        let layout = match chosen.map(|option| (option, args.value(option).unwrap_or_default())) {
            Some((pretty::ONELINE, _)) => Layout::Oneline,
            Some((pretty::PRETTY, b"")) => Layout::Medium,
            Some((_, text)) => Layout::named(text)?,
            None if usual == Layout::Medium
                && let Some(text) = repo.config.text("format.pretty") =>
            {
                Layout::named(text)?
            }
            None => usual,
        };
        let decorates = match args
            .value(pretty::DECORATE)
            .or(repo.config.text("log.decorate"))
        {
            _ if args.last_of(&[pretty::DECORATE, pretty::NO_DECORATE])
                == Some(pretty::NO_DECORATE) =>
            {
                false
            }
            None | Some(b"auto") => repo.os.is_terminal(tellin_os::STDOUT),
            Some(b"" | b"short" | b"true") => true,
            Some(b"no" | b"false") => false,
            Some(other) => unsupported!("`--decorate={}`", show(other)),
        };
        let names_refs = matches!(&layout, Layout::Custom(template, _) if template.contains_str("%d") || template.contains_str("%D"));
        let notes = repo
            .read_ref("refs/notes/commits")
            .await?
            .filter(|_| chosen.is_none() && layout == Layout::Medium);
        Ok(Self {
            repo,
            layout,
            abbreviates: args.has_any(&[pretty::ONELINE, pretty::ABBREV_COMMIT])
                || repo.config.flag("log.abbrevcommit", false),
            date_style: args
                .value(pretty::DATE)
                .or(repo.config.text("log.date"))
                .unwrap_or(b"default")
                .into(),
            decorates,
            decorations: if decorates || names_refs {
                decorations(repo).await?
            } else {
                Map::default()
            },
            mailmap: Mailmap::read(repo).await?,
            notes: if notes.is_some() {
                Some(repo.tree_of(notes).await?)
            } else {
                None
            },
            log_entry: None,
        })
    }

    async fn names_of(&self, commit: &Commit) -> Outcome<String> {
        let grafted = self
            .repo
            .objects
            .is_shallow_end(commit.id)
            .await?
            .then(|| "grafted".to_owned());
        let names = self
            .decorations
            .get(&commit.id)
            .into_iter()
            .flatten()
            .cloned();
        Ok(Vec::from_iter(grafted.into_iter().chain(names)).join(", "))
    }

    async fn decoration(&self, commit: &Commit) -> Outcome<String> {
        let names = self.names_of(commit).await?;
        Ok(if names.is_empty() {
            names
        } else {
            format!(" ({names})")
        })
    }

    async fn short_parents(&self, commit: &Commit) -> Outcome<String> {
        let mut names = Vec::new();
        for &parent in &commit.parents {
            names.push(self.repo.abbreviate(parent).await?);
        }
        Ok(names.join(" "))
    }

    pub fn date(&self, signature: &Signature) -> Outcome<Vec<u8>> {
        dates::written(self.repo, signature.time, &self.date_style)
    }

    /// What follows `%a` or `%c`.
    fn person_part(&self, signature: &Signature, letter: u8) -> Outcome<Option<Vec<u8>>> {
        let signature = match letter {
            b'N' | b'E' | b'L' => self.mailmap.proper(signature),
            _ => signature.clone(),
        };
        let style: &[u8] = match letter {
            b'n' | b'N' => return Ok(Some(signature.name.into())),
            b'e' | b'E' => return Ok(Some(signature.email.into())),
            b'l' | b'L' => return Ok(signature.email.split_str("@").next().map(Vec::from)),
            b'd' => &self.date_style,
            b'D' => b"rfc",
            b'r' => b"relative",
            b't' => b"unix",
            b'i' => b"iso",
            b'I' => b"iso-strict",
            b's' => b"short",
            _ => return Ok(None),
        };
        dates::written(self.repo, signature.time, style).map(Some)
    }

    /// The text for the placeholder at the start of `code`, which follows a `%`, and the placeholder's length.
    async fn placeholder(&self, commit: &Commit, code: &[u8]) -> Outcome<(Vec<u8>, usize)> {
        let record = &commit.record;
        let role = |letter| {
            if letter == b'a' {
                &record.author
            } else {
                &record.committer
            }
        };
        let color = ["Cred", "Cgreen", "Cblue", "Creset"]
            .iter()
            .find(|name| code.starts_with(name.as_bytes()));
        let text: Vec<u8> = match *code {
            [b'H', ..] => commit.id.hex().into(),
            [b'h', ..] => self.repo.abbreviate(commit.id).await?.into(),
            [b'T', ..] => commit.tree.hex().into(),
            [b't', ..] => self.repo.abbreviate(commit.tree).await?.into(),
            [b'P', ..] => bstr::join(" ", commit.parents.iter().map(|parent| parent.hex())),
            [b'p', ..] => self.short_parents(commit).await?.into(),
            [b's', ..] => record.subject(),
            [b'b', ..] => record.subject_and_body().1.into(),
            [b'B', ..] => record.message.clone(),
            [b'd', ..] => self.decoration(commit).await?.into(),
            [b'D', ..] => self.names_of(commit).await?.into(),
            [b'n', ..] => b"\n".into(),
            [b'%', ..] => b"%".into(),
            [first @ (b'a' | b'c'), letter, ..]
                if let Some(text) = self.person_part(role(first), letter)? =>
            {
                return Ok((text, 2));
            }
            [b'g', letter @ (b'd' | b's'), ..] => {
                return Ok((
                    self.log_entry.as_ref().map_or(Vec::new(), |entry| {
                        entry[usize::from(letter == b's')].clone()
                    }),
                    2,
                ));
            }
            [b'x', high, low, ..]
                if let Ok(byte) = data_encoding::HEXLOWER_PERMISSIVE.decode(&[high, low]) =>
            {
                return Ok((byte, 3));
            }
            // Colours are left out, as git does when it does not write to a terminal.
            [b'C', b'(', ..]
                if let Some(end) = code
                    .find_byte(b')')
                    .filter(|_| !code.starts_with(b"C(always")) =>
            {
                return Ok((Vec::new(), end + 1));
            }
            _ if let Some(name) = color => return Ok((Vec::new(), name.len())),
            [first, ..] if b"acefgmwCGNS<>(+- ".contains(&first) => {
                unsupported!("the placeholder at '%{}'", show(&code[..code.len().min(8)]))
            }
            _ => return Ok((b"%".into(), 0)),
        };
        Ok((text, 1))
    }

    async fn put_note(&self, notes: Id, commit: Id, out: &mut Vec<u8>) -> Outcome {
        // Many notes are spread over folders that are named by their first digits.
        let mut path = commit.hex();
        for slash in [2, 5, 8] {
            if let Some(note) = self.repo.find_in_tree(notes, path.as_bytes()).await? {
                put!(out, "\nNotes:\n");
                put_indented(out, &self.repo.objects.blob(note.id).await?, false);
                break;
            }
            path.insert(slash, '/');
        }
        Ok(())
    }

    async fn put_fields(&self, commit: &Commit, out: &mut Vec<u8>) -> Outcome {
        if commit.parents.len() > 1 {
            put!(out, "Merge: ", self.short_parents(commit).await?, "\n");
        }
        let [author, committer] =
            [&commit.record.author, &commit.record.committer].map(|who| self.mailmap.proper(who));
        match self.layout {
            Layout::Short => put!(out, "Author: ", person(&author), "\n"),
            Layout::Full => put!(
                out,
                "Author: ",
                person(&author),
                "\nCommit: ",
                person(&committer),
                "\n"
            ),
            Layout::Fuller => {
                put!(
                    out,
                    "Author:     ",
                    person(&author),
                    "\nAuthorDate: ",
                    self.date(&author)?,
                    "\n"
                );
                put!(
                    out,
                    "Commit:     ",
                    person(&committer),
                    "\nCommitDate: ",
                    self.date(&committer)?,
                    "\n"
                );
            }
            _ => put!(
                out,
                "Author: ",
                person(&author),
                "\nDate:   ",
                self.date(&author)?,
                "\n"
            ),
        }
        Ok(())
    }

    /// The layouts of one line, and the custom ones, get no last newline.
    pub async fn put(&self, commit: &Commit, out: &mut Vec<u8>) -> Outcome {
        let record = &commit.record;
        if record.needs_recoding {
            unsupported!("the encoding of commit {}", commit.id);
        }
        if let Layout::Custom(template, _) = &self.layout {
            let mut rest = &template[..];
            while let Some((plain, code)) = rest.split_once_str("%") {
                let (text, length) = self.placeholder(commit, code).await?;
                put!(out, plain, text);
                rest = &code[length..];
            }
            put!(out, rest);
            return Ok(());
        }
        let name = if self.abbreviates {
            self.repo.abbreviate(commit.id).await?
        } else {
            commit.id.hex()
        };
        let decoration = if self.decorates {
            self.decoration(commit).await?
        } else {
            String::new()
        };
        match (&self.layout, &self.log_entry) {
            (Layout::Oneline, Some([entry, reason])) => {
                put!(out, name, decoration, " ", entry, ": ", reason)
            }
            (Layout::Oneline, None) => put!(out, name, decoration, " ", record.subject()),
            (_, Some(_)) => unsupported!("a long format for the log of a reference"),
            (layout, None) => {
                put!(out, "commit ", name, decoration, "\n");
                self.put_fields(commit, out).await?;
                let body = if *layout == Layout::Short {
                    record.subject_and_body().1.len()
                } else {
                    0
                };
                let message = record.message[..record.message.len() - body].trim_ascii_end();
                out.extend((!message.is_empty()).then_some(b'\n'));
                put_indented(out, message, *layout != Layout::Short);
            }
        }
        match self.notes {
            Some(notes) => self.put_note(notes, commit.id, out).await,
            None => Ok(()),
        }
    }
}
