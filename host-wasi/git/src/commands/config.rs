//! `config` and `remote`, and the editing of a file of settings.

use crate::config::{normal_key, truth};
use crate::prelude::*;
use crate::repository::read_optional;
use crate::store::lock::Lock;
use std::collections::BTreeSet;
use tellin_text::git_settings::config_entries;

options! {
    pub mod opt;
    GLOBAL = "--global": "use the user's file",
    LOCAL = "--local": "use the repository's",
    FILE = "-f, --file=FILE": "use FILE",
    LIST = "-l, --list": "print every setting",
    GET = "--get": "print the last value",
    GET_ALL = "--get-all": "print every value",
    BOOL = "--bool": "as true or false",
    ADD = "--add": "add a value to the others",
    UNSET = "--unset": "remove the only value",
    UNSET_ALL = "--unset-all": "remove every value",
}

options! {
    pub mod remote;
    VERBOSE = "-v, --verbose": "with their addresses",
}

/// git's status for a name with no value, or too many.
const WRONG_COUNT: i32 = 5;

/// With any lines that continue it.
struct Line {
    text: Vec<u8>,
    /// With a final dot.
    section: Vec<u8>,
    /// If it sets something.
    key: Option<Vec<u8>>,
}

impl Line {
    fn is_header(&self) -> bool {
        self.text.trim_ascii_start().starts_with(b"[")
    }
}

pub struct SettingsFile {
    lock: Lock,
    lines: Vec<Line>,
}

fn escaped(text: &[u8]) -> Vec<u8> {
    text.replace("\\", "\\\\").replace("\"", "\\\"")
}

/// `section` has no final dot.
fn header(section: &[u8]) -> Vec<u8> {
    match section.split_once_str(".") {
        Some((name, subsection)) => joined!("[", name, " \"", escaped(subsection), "\"]\n"),
        None => joined!("[", section, "]\n"),
    }
}

fn checked_key(key: &[u8]) -> Outcome<Vec<u8>> {
    normal_key(key).ok_or_else(|| Failure::Error(format!("invalid key: {}", show(key))))
}

impl SettingsFile {
    async fn open(repo: &Repository, path: Vec<u8>) -> Outcome<Self> {
        let path = repo.os.real_path(&path).unwrap_or(path);
        let lock = Lock::take(&repo.os, path.clone()).await?;
        if let Ok(old) = repo.os.stat(&path) {
            repo.os.chmod(&joined!(path, ".lock"), old.mode)?;
        }
        let text = read_optional(&*repo.os, &path).await?.unwrap_or_default();
        let (mut file, mut last_header) = (
            Self {
                lock,
                lines: Vec::new(),
            },
            &b""[..],
        );
        for text in lines(&text, b'\n') {
            if let Some(last) = file.lines.last_mut().filter(|last| {
                last.key.is_some()
                    && last.text.ends_with(b"\\\n")
                    && !last.text.ends_with(b"\\\\\n")
            }) {
                put!(last.text, text, "\n");
                continue;
            }
            let mut line = Line {
                text: joined!(text, "\n"),
                section: Vec::new(),
                key: None,
            };
            last_header = if line.is_header() { text } else { last_header };
            // The reader names the section of a made-up setting that follows.
            let read = config_entries(&joined!(
                if line.is_header() { b"" } else { last_header },
                "\n",
                text,
                "\n\nx"
            ));
            let mut keys = read
                .into_iter()
                .map(|(key, _)| key)
                .filter(|key| !key.ends_with(b"."));
            line.section = keys
                .next_back()
                .map_or(Vec::new(), |key| key[..key.len() - 1].into());
            line.key = keys.next();
            if line.is_header() && line.key.is_some() {
                unsupported!("changing a file that has a setting on a section's line");
            }
            file.lines.push(line);
        }
        Ok(file)
    }

    pub async fn of_repository(repo: &Repository) -> Outcome<Self> {
        Self::open(repo, joined!(repo.common, "config")).await
    }

    fn positions(&self, key: &[u8]) -> Vec<usize> {
        (0..self.lines.len())
            .filter(|&at| self.lines[at].key.as_deref() == Some(key))
            .collect()
    }

    fn add(&mut self, written_key: &[u8], value: &[u8], replaced: Option<usize>) -> Outcome {
        let key = checked_key(written_key)?;
        let dot = key.rfind_byte(b'.').unwrap_or(0);
        let quote = if value.trim_ascii() != value || value.find_byteset(b";#\r").is_some() {
            "\""
        } else {
            ""
        };
        let value = escaped(value).replace("\n", "\\n").replace("\t", "\\t");
        let section = key[..=dot].to_vec();
        let line = Line {
            text: joined!(
                "\t",
                written_key[dot + 1..],
                " = ",
                quote,
                value,
                quote,
                "\n"
            ),
            section: section.clone(),
            key: Some(key),
        };
        match (
            replaced,
            self.lines.iter().rposition(|other| {
                other.section == section && (other.key.is_some() || other.is_header())
            }),
        ) {
            (Some(at), _) => self.lines[at] = line,
            (_, Some(last)) => self.lines.insert(last + 1, line),
            _ => self.lines.extend([
                Line {
                    text: header(&written_key[..dot]),
                    section,
                    key: None,
                },
                line,
            ]),
        }
        Ok(())
    }

    pub fn set(&mut self, key: &[u8], value: &[u8]) -> Outcome {
        match &self.positions(&checked_key(key)?)[..] {
            [_, _, ..] => Err(Failure::Status(WRONG_COUNT)),
            at => self.add(key, value, at.first().copied()),
        }
    }

    /// A section that is left empty goes too.
    fn unset(&mut self, key: &[u8], may_be_many: bool) -> Outcome {
        let positions = self.positions(&checked_key(key)?);
        if positions.is_empty() || (positions.len() > 1 && !may_be_many) {
            return Err(Failure::Status(WRONG_COUNT));
        }
        for at in positions.into_iter().rev() {
            self.lines.remove(at);
            if at > 0
                && self.lines[at - 1].is_header()
                && self.lines.get(at).is_none_or(Line::is_header)
            {
                self.lines.remove(at - 1);
            }
        }
        Ok(())
    }

    pub async fn write(self) -> Outcome {
        self.lock
            .commit(&bstr::concat(self.lines.iter().map(|line| &line.text)))
            .await
    }

    /// Moves a branch's settings to its new name, or drops them.
    pub async fn rename_branch(repo: &Repository, old: &str, new: Option<&str>) -> Outcome {
        let (mut file, section) = (
            Self::of_repository(repo).await?,
            format!("branch.{old}.").into_bytes(),
        );
        if !file.lines.iter().any(|line| line.section == section) {
            return Ok(());
        }
        file.lines
            .retain(|line| line.section != section || new.is_some());
        for line in file
            .lines
            .iter_mut()
            .filter(|line| line.section == section && line.is_header())
        {
            line.text = header(format!("branch.{}", new.unwrap_or_default()).as_bytes());
        }
        file.write().await
    }
}

fn chosen_file(repo: &Repository, args: &Arguments) -> Outcome<Option<Vec<u8>>> {
    let users = repo.config.user.files();
    Ok(match args.last_of(&[opt::GLOBAL, opt::LOCAL, opt::FILE]) {
        Some(opt::GLOBAL) => {
            let in_use = users
                .iter()
                .rev()
                .take_while(|path| *path != b"/etc/gitconfig")
                .take(2)
                .find(|path| repo.os.stat(path).is_ok());
            in_use
                .filter(|_| repo.var("GIT_CONFIG_GLOBAL").is_none())
                .or(users.last())
                .cloned()
        }
        Some(opt::LOCAL) => Some(repo.require().map(|()| joined!(repo.common, "config"))?),
        _ => args.value(opt::FILE).map(Vec::from),
    })
}

async fn print(
    repo: &Repository,
    args: &Arguments,
    wanted: Option<&[u8]>,
    out: &mut Writer,
) -> Outcome {
    let entries = match chosen_file(repo, args)? {
        Some(path) if wanted.is_none() => config_entries(&repo.read_input(&path).await?),
        Some(path) => config_entries(&read_optional(&*repo.os, &path).await?.unwrap_or_default()),
        None => repo.config.entries.clone(),
    };
    let Some(wanted) = wanted.map(checked_key).transpose()? else {
        entries
            .iter()
            .filter(|(key, _)| !key.ends_with(b"."))
            .for_each(|(key, value)| put!(out, key, "=", value, "\n"));
        return Ok(());
    };
    let values: Vec<_> = entries
        .iter()
        .filter(|(key, _)| *key == wanted)
        .map(|(_, value)| value)
        .collect();
    for value in &values[if args.has(opt::GET_ALL) {
        0
    } else {
        values.len().saturating_sub(1)
    }..]
    {
        match truth(value) {
            _ if !args.has(opt::BOOL) => out.line(value),
            Some(truth) => writeln!(out, "{truth}"),
            None => fatal!(
                "bad boolean config value '{}' for '{}'",
                show(value),
                show(&wanted)
            ),
        }
    }
    verdict(!values.is_empty())
}

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let mut action = args.last_of(&[
        opt::LIST,
        opt::GET,
        opt::GET_ALL,
        opt::ADD,
        opt::UNSET,
        opt::UNSET_ALL,
    ]);
    let mut operands = args.all_operands();
    let as_words = [
        ("list", Some(opt::LIST)),
        ("get", Some(opt::GET)),
        ("unset", Some(opt::UNSET)),
        ("set", None),
    ];
    if let Some((_, named)) = as_words.iter().find(|(word, _)| {
        operands
            .first()
            .is_some_and(|first| first == word.as_bytes())
    }) {
        action = *named;
        operands.remove(0);
    }
    let open = async || match chosen_file(repo, args)? {
        Some(path) => SettingsFile::open(repo, path).await,
        None if repo.is_present() => SettingsFile::of_repository(repo).await,
        None => fatal!("not in a git directory"),
    };
    let mut file;
    match (action, &operands[..]) {
        (Some(opt::LIST), []) => return print(repo, args, None, out).await,
        (None | Some(opt::GET | opt::GET_ALL), [key]) => {
            return print(repo, args, Some(key), out).await;
        }
        (None | Some(opt::ADD), [key, value]) if !args.has(opt::BOOL) => {
            file = open().await?;
            if action.is_some() {
                file.add(key, value, None)?
            } else {
                file.set(key, value)?
            }
        }
        (Some(opt::UNSET | opt::UNSET_ALL), [key]) => {
            file = open().await?;
            file.unset(key, action == Some(opt::UNSET_ALL))?;
        }
        _ => unsupported!("this form of `git config`"),
    }
    file.write().await
}

pub async fn remote(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let keys = || repo.config.entries.iter().map(|(key, _)| key);
    let names: BTreeSet<String> = keys()
        .filter_map(|key| Some(show(key.strip_prefix(b"remote.")?.rsplit_once_str(".")?.0)))
        .collect();
    let address = |name: &str, part: &str| {
        if keys().any(|key| key.ends_with(b"insteadof")) {
            unsupported!("the setting insteadOf");
        }
        let first = |part: &str| {
            repo.config
                .entries
                .iter()
                .find(|(key, _)| *key == format!("remote.{name}.{part}").as_bytes())
        };
        Ok(first(part)
            .or(first("url"))
            .map_or(name.into(), |(_, value)| value.clone()))
    };
    let words: Vec<String> = args.all_operands().iter().map(|word| show(word)).collect();
    match Vec::from_iter(words.iter().map(String::as_str))[..] {
        [] if args.has(remote::VERBOSE) => {
            for name in &names {
                put!(
                    out,
                    name,
                    "\t",
                    address(name, "url")?,
                    " (fetch)\n",
                    name,
                    "\t",
                    address(name, "pushurl")?,
                    " (push)\n"
                );
            }
        }
        [] => names.iter().for_each(|name| out.line(name.as_bytes())),
        ["get-url", name] if names.contains(name) => out.line(&address(name, "url")?),
        ["add", name, url]
            if !names.contains(name)
                && crate::store::refs::is_valid_name(&format!("refs/remotes/{name}/a")) =>
        {
            let mut file = SettingsFile::of_repository(repo).await?;
            file.set(format!("remote.{name}.url").as_bytes(), url.as_bytes())?;
            file.set(
                format!("remote.{name}.fetch").as_bytes(),
                format!("+refs/heads/*:refs/remotes/{name}/*").as_bytes(),
            )?;
            file.write().await?;
        }
        ["get-url", name] => {
            note(out, format!("error: No such remote '{name}'"));
            return Err(Failure::Status(2));
        }
        ["add", name, _] => {
            note(
                out,
                format!("error: remote {name} already exists, or is no valid name."),
            );
            return Err(Failure::Status(3));
        }
        _ => unsupported!("`git remote {}`", words.join(" ")),
    }
    Ok(())
}
