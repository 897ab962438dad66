//! Pairs the files of two operands, each of which may be a folder.

use super::options::opt;
use super::{Differ, Side, header_name};
use crate::support::mode::kind_name;
use crate::support::order::sort_with;
use crate::support::path::{base_name, join};
use crate::support::prelude::*;
use tellin_text::pattern::Pattern;

/// A name in two folders, or the operands.
struct Pair {
    folders: [Vec<u8>; 2],
    /// Its spelling in each folder that has it.
    names: [Option<Vec<u8>>; 2],
    depth: usize,
}

pub struct Folders<'a> {
    pub differ: Differ<'a>,
    excluded: Vec<Pattern>,
    ignores_case: bool,
    /// The options as they were typed, for the line before each pair's changes.
    options: String,
}

impl<'a> Folders<'a> {
    pub async fn new(cx: &Context, differ: Differ<'a>) -> Outcome<Self> {
        let args = differ.args;
        let ignores_case = args
            .last_of(&[opt::IGNORE_FILE_NAME_CASE, opt::NO_IGNORE_FILE_NAME_CASE])
            == Some(opt::IGNORE_FILE_NAME_CASE);
        let mut excluded: Vec<_> = args
            .values(opt::EXCLUDE)
            .map(|pattern| cx.pattern(pattern, ignores_case))
            .collect();
        for path in args.values(opt::EXCLUDE_FROM) {
            excluded.extend(
                lines(&cx.contents(path).await?, b'\n')
                    .map(|pattern| cx.pattern(pattern, ignores_case)),
            );
        }
        let mut words: Vec<_> = cx.invocation.args.iter().skip(1).collect();
        for operand in &args.operands {
            words
                .iter()
                .rposition(|word| *word == operand)
                .map(|at| words.remove(at));
        }
        let options = words
            .into_iter()
            .map(|word| maybe_quote(word) + " ")
            .collect();
        Ok(Self {
            differ,
            excluded,
            ignores_case,
            options,
        })
    }

    fn may_be_absent(&self, side: usize) -> bool {
        self.differ.args.has(opt::NEW_FILE)
            || (side == 0 && self.differ.args.has(opt::UNIDIRECTIONAL_NEW_FILE))
    }

    fn look_up(&self, os: &dyn Os, path: &[u8]) -> Result<Metadata, Errno> {
        match path {
            b"-" => os.fstat(STDIN),
            _ if self.differ.args.has(opt::NO_DEREFERENCE) => os.lstat(path),
            _ => os.stat(path),
        }
    }

    /// The pairs in two folders, the last first.
    fn list(&self, cx: &Context, sides: &[Side; 2], depth: usize) -> Outcome<Vec<Pair>> {
        let key = |name: &[u8]| {
            if self.ignores_case {
                name.to_ascii_lowercase()
            } else {
                name.to_vec()
            }
        };
        let first = self
            .differ
            .args
            .value(opt::STARTING_FILE)
            .filter(|_| depth == 1)
            .map(key)
            .unwrap_or_default();
        let mut found = Vec::new();
        for (index, Side { path, .. }) in sides
            .iter()
            .enumerate()
            .filter(|(_, side)| side.file.is_some())
        {
            let entries = cx
                .os
                .read_dir(path)
                .map_err(|error| format!("{}: {error}", show(path)))?;
            found.extend(
                entries
                    .into_iter()
                    .map(|entry| (key(&entry.name), entry.name, index)),
            );
        }
        found.retain(|(key, name, _)| {
            *key >= first && !self.excluded.iter().any(|pattern| pattern.matches(name))
        });
        sort_with(&mut found, &|a, b| b.cmp(a));
        let (mut pairs, mut rest) = (Vec::new(), found.into_iter().peekable());
        while let Some((key, name, index)) = rest.next() {
            let mut names = [None, None];
            names[1 - index] = rest
                .next_if(|other| other.0 == key && other.2 != index)
                .map(|other| other.1);
            names[index] = Some(name);
            pairs.push(Pair {
                folders: sides.each_ref().map(|side| side.path.clone()),
                names,
                depth,
            });
        }
        Ok(pairs)
    }

    fn sides(&self, cx: &Context, pair: &Pair) -> Outcome<[Side; 2]> {
        let side = |index: usize| {
            let name = pair.names[index]
                .as_ref()
                .or(pair.names[1 - index].as_ref());
            let path = join(&pair.folders[index], name.map_or(b"", Vec::as_slice));
            match self.look_up(&*cx.os, &path) {
                _ if pair.names[index].is_none() => Ok(Side { path, file: None }),
                Err(Errno::NotFound) if pair.depth == 0 && self.may_be_absent(index) => {
                    Ok(Side { path, file: None })
                }
                Err(error) => Err(format!("{}: {error}", show(&path))),
                Ok(file) => Ok(Side {
                    path,
                    file: Some(file),
                }),
            }
        };
        let mut sides = [side(0)?, side(1)?];
        match sides
            .each_ref()
            .map(|side| side.file.map(|file| file.is_dir()))
        {
            [None, None] => fail!("{}: {}", show(&sides[0].path), Errno::NotFound),
            [Some(a), Some(b)] if a != b && pair.depth == 0 => {
                let (folder, other) = (usize::from(b), &sides[usize::from(a)].path);
                if other == b"-" {
                    fail!("cannot compare '-' to a directory");
                }
                let entries = if self.ignores_case {
                    cx.os.read_dir(&sides[folder].path)?
                } else {
                    Vec::new()
                };
                let mut alike = entries.iter().map(|entry| &entry.name[..]).filter(|name| {
                    name.eq_ignore_ascii_case(base_name(other))
                        && !self.excluded.iter().any(|pattern| pattern.matches(name))
                });
                let name = alike
                    .clone()
                    .find(|name| *name == base_name(other))
                    .or_else(|| alike.next());
                let path = join(&sides[folder].path, name.unwrap_or(base_name(other)));
                let file = self
                    .look_up(&*cx.os, &path)
                    .map_err(|error| format!("{}: {error}", show(&path)))?;
                sides[folder] = Side {
                    path,
                    file: Some(file),
                };
            }
            _ => {}
        }
        Ok(sides)
    }

    /// Returns the pairs inside it. `open` holds the folders that lead to it.
    async fn visit(
        &mut self,
        cx: &mut Context,
        pair: &Pair,
        open: &mut Vec<[Side; 2]>,
    ) -> Outcome<Vec<Pair>> {
        if let Some(absent) =
            (0..2).find(|&side| pair.names[side].is_none() && !self.may_be_absent(side))
        {
            let name = pair.names[1 - absent].as_deref().unwrap_or_default();
            cx.out
                .line(&[b"Only in ", &pair.folders[1 - absent][..], b": ", name].concat());
            self.differ.differs = true;
            return Ok(Vec::new());
        }
        let sides = self.sides(cx, pair)?;
        let [old, new] = sides.each_ref().map(|side| show(&side.path));
        let [a, b] = [0, 1].map(|side| {
            sides[side]
                .file
                .or(sides[1 - side].file)
                .map_or((FileKind::File, 0), |file| (file.kind, file.size))
        });
        match [a.0, b.0] {
            [FileKind::Directory, FileKind::Directory]
                if pair.depth > 0 && !self.differ.args.has(opt::RECURSIVE) =>
            {
                writeln!(cx.out, "Common subdirectories: {old} and {new}");
            }
            [FileKind::Directory, FileKind::Directory] => {
                open.truncate(pair.depth);
                let is_open = |side: usize| {
                    sides[side].file.is_none()
                        || open
                            .iter()
                            .any(|outer| outer[side].is_same_file(&sides[side]))
                };
                if is_open(0) && is_open(1) {
                    fail!("{old}: recursive directory loop");
                }
                let pairs = self.list(cx, &sides, pair.depth + 1);
                open.push(sides);
                return pairs;
            }
            [FileKind::Symlink, FileKind::Symlink] => {
                let [a, b] = sides.each_ref().map(|side| {
                    cx.os
                        .read_link(&side.path)
                        .map_err(|error| format!("{}: {error}", show(&side.path)))
                });
                if a? != b? {
                    writeln!(cx.out, "Symbolic links {old} and {new} differ");
                    self.differ.differs = true;
                } else if self.differ.args.has(opt::REPORT_IDENTICAL_FILES) {
                    writeln!(cx.out, "Files {old} and {new} are identical");
                }
            }
            kinds
                if kinds.iter().any(|kind| {
                    matches!(kind, FileKind::Directory | FileKind::Symlink)
                        || (pair.depth > 0 && *kind != FileKind::File)
                }) =>
            {
                writeln!(
                    cx.out,
                    "File {old} is a {} while file {new} is a {}",
                    kind_name(a.0, a.1),
                    kind_name(b.0, b.1)
                );
                self.differ.differs = true;
            }
            _ => {
                let mut labels = self.differ.args.values(opt::LABEL);
                let [old, new] = sides
                    .each_ref()
                    .map(|side| header_name(labels.next().unwrap_or(&side.path)));
                let title = if pair.depth > 0 {
                    format!("diff {}{old} {new}\n", self.options)
                } else {
                    String::new()
                };
                self.differ.files(cx, &sides, &title).await?;
            }
        }
        Ok(Vec::new())
    }

    pub async fn compare(&mut self, cx: &mut Context, operands: [&[u8]; 2]) -> Outcome {
        let mut waiting = vec![Pair {
            folders: Default::default(),
            names: operands.map(|name| Some(name.into())),
            depth: 0,
        }];
        let mut open = Vec::new();
        while let Some(pair) = waiting.pop() {
            let outcome = self
                .visit(cx, &pair, &mut open)
                .await
                .map(|inside| waiting.extend(inside));
            cx.carry_on(outcome).await?;
        }
        Ok(())
    }
}
