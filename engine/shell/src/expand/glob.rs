//! Matches patterns against file names.

use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::sink::looks_like_pattern;
use crate::state::Fuel;
use crate::values::Str;
use crate::variables::Symbol;
use crate::{Shell, fail};
use tellin_os::{DirEntry, FileKind};
use tellin_text::pattern::Pattern;

/// Splits at each `separator` that is not inside a group or brackets.
fn split_outside_groups(text: &[u8], separator: u8) -> Vec<&[u8]> {
    let (mut parts, mut start, mut depth, mut at) = (Vec::new(), 0, 0u32, 0);
    while let Some(&byte) = text.get(at) {
        match byte {
            b'\\' if text.get(at + 1) == Some(&b'/') && separator == b'/' => {
                parts.push(&text[start..at]);
                (start, at) = (at + 2, at + 1);
            }
            b'\\' => at += 1,
            b'(' | b'[' if separator != b'/' => depth += 1,
            b')' | b']' => depth = depth.saturating_sub(1),
            _ if byte == separator && depth == 0 => {
                parts.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    parts.push(&text[start..]);
    parts
}

impl Shell {
    /// Replaces each field that is a pattern with the names that it matches. If there are such fields, gives how many names.
    pub(super) fn match_files(
        &mut self,
        fields: &mut Vec<Str>,
        patterns: Vec<(usize, Vec<u8>)>,
    ) -> Result<Option<usize>> {
        let Some(&(first, _)) = patterns.first().filter(|_| !self.options.has(Opt::NOGLOB)) else {
            return Ok(None);
        };
        let mut matched = None;
        let mut patterns = patterns.into_iter().peekable();
        for (index, field) in (first..).zip(fields.split_off(first)) {
            let names = match patterns.next_if(|pattern| pattern.0 == index) {
                Some((_, pattern)) => self.glob(&pattern)?,
                None => None,
            };
            if let Some(names) = &names {
                *matched.get_or_insert(0) += names.len();
            }
            match names {
                Some(names) if !names.is_empty() => fields.extend(names.into_iter().map(Str::from)),
                Some(_) if self.options.has(Opt::FAILGLOB) => {
                    return fail!(self, "no match: {field}").map_err(Flow::abort);
                }
                Some(_) if self.options.has(Opt::NULLGLOB) => {}
                _ => fields.push(field),
            }
        }
        Ok(matched)
    }

    /// The sorted matches, or `None` if this is no pattern under the present options.
    pub(crate) fn glob(&mut self, pattern: &[u8]) -> Result<Option<Vec<Vec<u8>>>> {
        let options = self.pattern_options(self.options.has(Opt::NOCASEGLOB));
        if !options.extended && !pattern.iter().any(|byte| b"*?[".contains(byte)) {
            return Ok(None);
        }
        self.fuel = Fuel::EMPTY;
        let ignored = self
            .variables
            .text(Symbol::GLOBIGNORE)
            .filter(|ignored| !ignored.is_empty() && !self.options.has(Opt::PRIVILEGED));
        let shows_hidden = self.options.has(Opt::DOTGLOB);
        let mut components = split_outside_groups(pattern, b'/');
        let recurses = self.options.has(Opt::GLOBSTAR);
        components.dedup_by(|left, right| recurses && *left == b"**" && *right == b"**");
        // Each path ends in a slash, but for the empty one and after the last component.
        let mut paths = vec![Vec::new()];
        for (index, &component) in components.iter().enumerate() {
            let is_last = index + 1 == components.len();
            let mut found = Vec::new();
            let slash: &[u8] = if is_last { b"" } else { b"/" };
            if recurses && component == b"**" {
                let only_slash_follows = components[index + 1..] == [b""];
                for path in paths {
                    self.descend(path, shows_hidden, is_last, only_slash_follows, &mut found)?;
                }
            } else if let Some(name) = Pattern::new(component, Default::default())
                .literal()
                .filter(|_| !looks_like_pattern(component))
            {
                found.extend(paths.iter().map(|path| [path, name, slash].concat()));
                found.retain(|path| !is_last || self.os.lstat(path).is_ok());
            } else {
                let pattern = Pattern::new(component, options);
                let shows_dots = pattern.names_leading_dot()
                    && !self.options.has(Opt::GLOBSKIPDOTS)
                    && ignored.is_none();
                for path in paths {
                    let dots =
                        [".", ".."]
                            .into_iter()
                            .filter(|_| shows_dots)
                            .map(|name| DirEntry {
                                name: name.into(),
                                kind: FileKind::Directory,
                            });
                    let entries = self
                        .entries(&path)?
                        .into_iter()
                        .chain(dots)
                        .filter(|entry| {
                            (is_last
                                || matches!(entry.kind, FileKind::Directory | FileKind::Symlink))
                                && (shows_hidden
                                    || !entry.name.starts_with(b".")
                                    || pattern.names_leading_dot())
                                && pattern.matches(&entry.name)
                        });
                    found.extend(entries.map(|entry| [&path, &entry.name, slash].concat()));
                }
            }
            paths = found;
        }
        for ignored in ignored
            .iter()
            .flat_map(|ignored| split_outside_groups(ignored, b':'))
        {
            let patterns: Vec<_> = split_outside_groups(ignored, b'/')
                .into_iter()
                .map(|part| Pattern::new(part, options))
                .collect();
            paths.retain(|path| {
                let names: Vec<_> = path.split(|&byte| byte == b'/').collect();
                names.len() != patterns.len()
                    || !patterns
                        .iter()
                        .zip(names)
                        .all(|(pattern, name)| pattern.matches(name))
            });
        }
        paths.retain(|path| !path.is_empty());
        paths.sort_unstable();

        Ok(Some(paths))
    }

    fn entries(&mut self, directory: &[u8]) -> Result<Vec<DirEntry>> {
        self.check_patience()?;
        Ok(self
            .os
            .read_dir(if directory.is_empty() {
                b"."
            } else {
                directory
            })
            .unwrap_or_default())
    }

    /// `**`: `start` and the directories below it, and with `files` all else too. Links are not followed.
    fn descend(
        &mut self,
        start: Vec<u8>,
        shows_hidden: bool,
        files: bool,
        links: bool,
        found: &mut Vec<Vec<u8>>,
    ) -> Result<()> {
        if !start.is_empty() && !self.os.stat(&start).is_ok_and(|file| file.is_dir()) {
            return Ok(());
        }
        found.push(start.clone());
        let mut pending = vec![start];
        while let Some(directory) = pending.pop() {
            for entry in self
                .entries(&directory)?
                .into_iter()
                .filter(|entry| shows_hidden || !entry.name.starts_with(b"."))
            {
                let path = [&directory[..], &entry.name, b"/"].concat();
                if files {
                    found.push(path[..path.len() - 1].to_vec());
                } else if entry.kind == FileKind::Directory
                    || (links && entry.kind == FileKind::Symlink)
                {
                    found.push(path.clone());
                }
                pending.extend((entry.kind == FileKind::Directory).then_some(path));
            }
        }
        Ok(())
    }
}
