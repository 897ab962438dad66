//! The settings in force.

use crate::prelude::*;
use crate::repository::read_optional;
use tellin_text::git_settings::{GitUser, config_entries};

const DIFFERS: &str = "diff log show stash commit blame";
const LOGS: &str = "log show reflog stash";

/// Settings that the real git obeys and this one does not: each with the values that change nothing, and the commands
/// that it would change.
#[rustfmt::skip]
const UNHEEDED: &[(&str, &str, &str)] = &[
    ("diff.algorithm", "myers default histogram minimal", DIFFERS),
    ("diff.external", "", "diff"),
    ("diff.mnemonicprefix", "false", "diff"),
    ("diff.ignoresubmodules", "none untracked", "diff status"),
    ("diff.submodule", "short", DIFFERS),
    ("diff.srcprefix", "a/", DIFFERS),
    ("diff.dstprefix", "b/", DIFFERS),
    ("diff.orderfile", "", DIFFERS),
    ("diff.relative", "false", DIFFERS),
    ("diff.interhunkcontext", "0", DIFFERS),
    ("diff.suppressblankempty", "false", DIFFERS),
    ("diff.renames", "true false", "diff log show stash commit status"),
    ("status.renames", "true false", "status"),
    ("status.showstash", "false", "status"),
    ("status.relativepaths", "true", "status"),
    ("color.ui", "auto true false never", "diff log show status branch grep"),
    ("status.displaycommentprefix", "false", "status"),
    ("column.ui", "auto never", "status branch tag"),
    ("log.mailmap", "true", LOGS),
    ("log.showroot", "true", LOGS),
    ("log.showsignature", "false", LOGS),
    ("log.follow", "false", "log"),
    ("blame.ignorerevsfile", "", "blame"),
    ("blame.date", "iso", "blame"),
    ("grep.patterntype", "default basic", "grep"),
    ("grep.extendedregexp", "false", "grep"),
    ("grep.fullname", "false", "grep"),
    ("branch.sort", "refname", "branch"),
    ("tag.sort", "refname", "tag"),
    ("commit.gpgsign", "false", "commit"),
    ("commit.cleanup", "default", "commit"),
    ("tag.gpgsign", "false", "tag"),
    ("i18n.commitencoding", "utf-8 utf8", "commit log show"),
    ("core.commentchar", "#", "commit tag"),
    ("apply.whitespace", "warn nowarn", "apply"),
    ("apply.ignorewhitespace", "no false", "apply"),
    ("core.safecrlf", "warn false", "add commit"),
    ("init.templatedir", "", "init"),
];

#[derive(Default)]
pub struct Config {
    /// The weakest first. Only a subsection keeps its capitals.
    pub entries: Vec<(Vec<u8>, Vec<u8>)>,
    pub user: GitUser,
    pub excludes_file: Vec<u8>,
}

/// `section.subsection.name` as [`Config::entries`] has it.
pub fn normal_key(key: &[u8]) -> Option<Vec<u8>> {
    let (first, last) = (key.find_byte(b'.')?, key.rfind_byte(b'.')?);
    let (section, name) = (&key[..first], &key[last + 1..]);
    let is_word = |word: &[u8]| {
        !word.is_empty()
            && word
                .iter()
                .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let is_valid =
        is_word(section) && is_word(name) && name[0].is_ascii_alphabetic() && !key.contains(&b'\n');
    is_valid.then(|| {
        joined!(
            section.to_ascii_lowercase(),
            key[first..=last],
            name.to_ascii_lowercase()
        )
    })
}

pub fn truth(value: &[u8]) -> Option<bool> {
    match &value.to_ascii_lowercase()[..] {
        b"true" | b"yes" | b"on" => Some(true),
        b"false" | b"no" | b"off" | b"" => Some(false),
        digits => number::<i64>(digits).map(|number| number != 0),
    }
}

impl Config {
    pub async fn read(repo: &Repository) -> Outcome<Self> {
        let user = GitUser::new(|name| repo.var(name).map(<[u8]>::to_vec));
        let settings = user.all_settings(&*repo.os, &repo.top).await;
        let mut config = Self {
            entries: settings.entries,
            excludes_file: settings.excludes_file,
            user,
        };
        if config.flag("extensions.worktreeconfig", false) {
            let own = read_optional(&*repo.os, &joined!(repo.own, "config.worktree")).await?;
            config
                .entries
                .extend(config_entries(&own.unwrap_or_default()));
        }
        Ok(config)
    }

    pub fn add_overrides(&mut self, overrides: &[&[u8]]) -> Outcome {
        for setting in overrides {
            let (key, value) = setting.split_once_str("=").unwrap_or((setting, b"true"));
            let Some(key) = normal_key(key) else {
                fatal!(
                    "unable to parse command-line config: invalid key: {}",
                    show(key)
                )
            };
            self.entries.push((key, value.into()));
        }
        Ok(())
    }

    pub fn text(&self, key: &str) -> Option<&[u8]> {
        let last = self
            .entries
            .iter()
            .rfind(|(known, _)| known == key.as_bytes());
        last.map(|(_, value)| &value[..])
    }

    pub fn flag(&self, key: &str, default: bool) -> bool {
        self.text(key).and_then(truth).unwrap_or(default)
    }

    pub fn path(&self, repo: &Repository, key: &str) -> Option<Vec<u8>> {
        Some(self.user.expand(&repo.top, self.text(key)?))
    }

    fn is_among(&self, key: &str, harmless: &str) -> bool {
        self.text(key).is_none_or(|value| {
            let fits = |word: &str| {
                value.eq_ignore_ascii_case(word.as_bytes())
                    || (truth(value).is_some() && truth(value) == truth(word.as_bytes()))
            };
            harmless.split(' ').any(fits)
        })
    }

    fn refuse(&self, key: &str) -> Outcome {
        unsupported!(
            "the setting {key}={}",
            show(self.text(key).unwrap_or_default())
        )
    }

    pub fn refuse_unless(&self, key: &str, harmless: &str) -> Outcome {
        if self.is_among(key, harmless) {
            Ok(())
        } else {
            self.refuse(key)
        }
    }

    pub fn refuse_unknown_effects(&self, command: &str) -> Outcome {
        let affects = |(_, _, commands): &&(&str, &str, &str)| {
            commands.split(' ').any(|name| name == command)
        };
        UNHEEDED
            .iter()
            .filter(affects)
            .try_for_each(|(key, harmless, _)| self.refuse_unless(key, harmless))
    }

    pub fn refuse_unknown_formats(&self) -> Outcome {
        const FORMATS: [(&str, &str); 8] = [
            ("core.repositoryformatversion", "0 1"),
            ("core.sparsecheckout", "false"),
            ("core.symlinks", "true"),
            ("extensions.objectformat", "sha1"),
            ("extensions.preciousobjects", "true false"),
            ("extensions.refstorage", "files"),
            ("extensions.relativeworktrees", "true false"),
            ("extensions.worktreeconfig", "true false"),
        ];
        for (key, harmless) in FORMATS {
            self.refuse_unless(key, harmless)?;
        }
        let is_unknown = |key: &String| {
            key.starts_with("extensions.")
                && key != "extensions.partialclone"
                && FORMATS.iter().all(|(known, _)| known != key)
        };
        let mut keys = self.entries.iter().map(|(key, _)| show(key));
        keys.find(is_unknown)
            .map_or(Ok(()), |key| self.refuse(&key))
    }
}
