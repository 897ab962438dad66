mod format;
mod parse;

use crate::support::children::ARGUMENT_BYTES;
use crate::support::mode::kind_letter;
use crate::support::path::{base_name, dir_name, join};
use crate::support::prelude::*;
use crate::support::unicode::replace_all;
use crate::support::walk::{Entry, Follow, Visit, Walk};
use format::{Subject, last_part};
use parse::{Instruction, Quantity, Search, time_of};
use std::cmp::Ordering;
use tellin_os::{Time, UserKey, WaitStatus};

pub const FIND: Utility = utility!(
    find,
    "Usage: find [-H | -L | -P] [PATH]... [EXPRESSION]
Search folders for files.

Operators  ( )  ! -not  -a -and  -o -or  ,
Options    -maxdepth N  -mindepth N  -depth  -xdev  -follow  -daystart  -regextype TYPE  -files0-from FILE
Tests      -name -iname -path -ipath -lname -ilname PATTERN  -regex -iregex REGEX  -type -xtype [fdlpscb]
           -size [+-]N[cwbkMG]  -empty  -perm [-/]MODE  -readable -writable -executable  -true -false
           -mtime -atime -ctime -mmin -amin -cmin [+-]N  -newer -anewer -cnewer -samefile FILE  -newerXY WHAT
           -user -group NAME  -nouser -nogroup  -fstype TYPE  -uid -gid -links -inum [+-]N
Actions    -print -print0 -printf FORMAT  -fprint -fprint0 -fls FILE  -fprintf FILE FORMAT  -ls  -delete -prune -quit
           -exec -execdir -ok -okdir COMMAND ;  -exec -execdir COMMAND {} +"
)
.unparsed();

/// Names that wait for one `-exec ... +`.
#[derive(Default)]
struct Batch {
    names: Vec<Vec<u8>>,
    bytes: usize,
    folder: Option<Vec<u8>>,
}

struct Finder<'a> {
    cx: &'a mut Context,
    search: &'a Search<'a>,
    /// One for each step.
    batches: Vec<Batch>,
    pruned: bool,
    quit: bool,
}

impl Finder<'_> {
    fn compare(&self, file: &Metadata, quantity: Quantity, order: Ordering, wanted: f64) -> bool {
        let age = |letter, now: Time| {
            let time = time_of(file, letter);
            now.seconds.saturating_sub(time.seconds) as f64
                + (f64::from(now.nanoseconds) - f64::from(time.nanoseconds)) / 1e9
        };
        let actual = match quantity {
            Quantity::Size(unit) => file.size.div_ceil(unit) as f64,
            Quantity::Days(letter, now) if wanted.fract() == 0.0 => {
                (age(letter, now) / 86400.0).floor()
            }
            Quantity::Days(letter, now) => {
                age(letter, now) / 86400.0 - f64::from(u8::from(order.is_gt()))
            }
            Quantity::Minutes(letter, now) if order.is_eq() => (age(letter, now) / 60.0).ceil(),
            Quantity::Minutes(letter, now) => age(letter, now) / 60.0,
            Quantity::Links => file.links as f64,
            Quantity::Inode => file.inode as f64,
            Quantity::User => file.uid.into(),
            Quantity::Group => file.gid.into(),
        };
        actual.partial_cmp(&wanted) == Some(order)
    }

    fn test(&mut self, step: &Instruction, entry: &Entry) -> bool {
        let (os, path) = (&*self.cx.os, &entry.path[..]);
        let file_is =
            |test: &dyn Fn(&Metadata) -> bool| entry.metadata(os).is_ok_and(|file| test(&file));
        match step {
            Instruction::Constant(truth) => *truth,
            Instruction::Name(pattern) => pattern.matches(base_name(path)),
            Instruction::Path(pattern) => pattern.matches(path),
            Instruction::SameFile(other) => file_is(&|file| file.is_same_file(other)),
            Instruction::NoUser => file_is(&|file| os.user(UserKey::Id(file.uid)).is_none()),
            Instruction::NoGroup => file_is(&|file| os.group_name(file.gid).is_none()),
            Instruction::Target(pattern) => {
                !entry.followed
                    && os
                        .read_link(path)
                        .is_ok_and(|target| pattern.matches(&target))
            }
            Instruction::Type { letters, resolved } => {
                let other = resolved
                    .then(|| {
                        if entry.followed {
                            os.lstat(path)
                        } else {
                            os.stat(path)
                        }
                        .ok()
                    })
                    .flatten();
                letters.contains(&(kind_letter(other.map_or(entry.kind, |file| file.kind)) as u8))
            }
            Instruction::Compare(quantity, order, wanted) => {
                file_is(&|file| self.compare(file, *quantity, *order, *wanted))
            }
            Instruction::Newer(letter, time) => file_is(&|file| time_of(file, *letter) > *time),
            Instruction::Mode(b'-', bits) => file_is(&|file| file.mode & bits == *bits),
            Instruction::Mode(b'/', bits) => file_is(&|file| file.mode & bits != 0 || *bits == 0),
            Instruction::Mode(_, bits) => file_is(&|file| file.mode == *bits),
            Instruction::Permits(access) => os.access(path, *access).is_ok(),
            Instruction::Empty if entry.is_dir() => {
                os.read_dir(path).is_ok_and(|entries| entries.is_empty())
            }
            Instruction::Empty => file_is(&|file| file.is_file() && file.size == 0),
            Instruction::Delete => {
                let result = if path == b"." {
                    Ok(())
                } else if entry.is_dir() {
                    os.rmdir(path)
                } else {
                    os.unlink(path)
                };
                self.cx
                    .check(
                        result.map_err(|error| {
                            format!("cannot delete {}: {error}", quote_value(path))
                        }),
                    )
                    .is_some()
            }
            _ => {
                self.pruned = true;
                true
            }
        }
    }

    async fn run(&mut self, command: &[Vec<u8>], folder: Option<&[u8]>) -> Outcome<bool> {
        let home = folder
            .map(|folder| {
                self.cx
                    .os
                    .cwd()
                    .and_then(|home| self.cx.os.chdir(folder).map(|()| home))
            })
            .transpose()?;
        let result = self.cx.run(command, &[]).await;
        home.map(|home| self.cx.os.chdir(&home)).transpose()?;
        Ok(result.inspect_err(|error| {
            self.cx
                .warn(format!("{}: {error}", quote_value(&command[0])))
        }) == Ok(WaitStatus::Exited(0)))
    }

    async fn run_batch(&mut self, index: usize) -> Outcome {
        let Batch { names, folder, .. } = std::mem::take(&mut self.batches[index]);
        if let Instruction::Run { command, .. } = self.search.steps[index]
            && !names.is_empty()
            && !self
                .run(
                    &[&command[..command.len() - 1], &names].concat(),
                    folder.as_deref(),
                )
                .await?
        {
            self.cx.status = 1;
        }
        Ok(())
    }

    async fn visit(&mut self, subject: &Subject<'_>) -> Outcome {
        let (path, mut next, mut truth) = (&subject.entry.path, 0, true);
        while let Some(step) = self.search.steps.get(next).filter(|_| !self.quit) {
            next += 1;
            match *step {
                Instruction::JumpIf(wanted, to) if wanted == truth => next = to,
                Instruction::JumpIf(..) => {}
                Instruction::Not => truth = !truth,
                Instruction::Quit => self.quit = true,
                Instruction::Print(format, to) => {
                    let text = format.map_or_else(
                        || subject.describe(self.cx),
                        |format| subject.format(self.cx, format),
                    );
                    match to {
                        Some(file) => self.cx.write_file(file, OpenOptions::APPEND, &text).await?,
                        None => self.cx.out.put(&text),
                    }
                    truth = true;
                }
                Instruction::Run {
                    command,
                    batched,
                    in_folder,
                    asks,
                } => {
                    let (name, folder) = if in_folder {
                        (join(b".", last_part(path)), Some(dir_name(path)))
                    } else {
                        (path.clone(), None)
                    };
                    if !batched {
                        let command: Vec<_> = command
                            .iter()
                            .map(|word| replace_all(word, b"{}", &name))
                            .collect();
                        let allowed = !asks
                            || self
                                .cx
                                .confirm(format!("< {} ... {} > ", show(&command[0]), show(&name)))
                                .await;
                        truth = allowed && self.run(&command, folder).await?;
                        continue;
                    } else if self.batches[next - 1].bytes > ARGUMENT_BYTES
                        || self.batches[next - 1].folder.as_deref() != folder
                    {
                        self.run_batch(next - 1).await?;
                    }
                    let batch = &mut self.batches[next - 1];
                    (batch.bytes, batch.folder, truth) = (
                        batch.bytes + name.len() + 1,
                        folder.map(<[u8]>::to_vec),
                        true,
                    );
                    batch.names.push(name);
                }
                Instruction::Regex(ref regex) => {
                    truth = regex.is_match(path);
                    regex
                        .check()
                        .map_err(|cause| format!("{}: {cause}", quote_value(path)))?;
                }
                _ => truth = self.test(step, subject.entry),
            }
        }
        Ok(())
    }
}

async fn find(cx: &mut Context, args: &Arguments) -> Outcome {
    let (mut words, mut follow) = (&args.operands[..], Follow::Never);
    while let Some(option) = words.first().and_then(|word| {
        [b"-P", b"-H", b"-L"]
            .iter()
            .position(|known| word == *known)
    }) {
        (words, follow) = (
            &words[1..],
            [Follow::Never, Follow::Root, Follow::Always][option],
        );
    }
    words = words.strip_prefix(&[b"--".to_vec()]).unwrap_or(words);
    let (roots, expression) = words.split_at(
        words
            .iter()
            .take_while(|word| !matches!(word[..], [b'-', _, ..] | [b'!' | b'(']))
            .count(),
    );
    let zone = cx.time_zone().await;
    let search = parse::compile(cx, &zone, follow, expression)?;
    let roots = match search.list_of_roots {
        Some(_) if !roots.is_empty() => fail!("file operands cannot be combined with -files0-from"),
        Some(path) => lines(&cx.contents(path).await?, 0)
            .map(<[u8]>::to_vec)
            .collect(),
        None if roots.is_empty() => vec![b".".to_vec()],
        None => roots.to_vec(),
    };
    for step in &search.steps {
        if let Instruction::Print(_, Some(file)) = step {
            cx.write_file(file, OpenOptions::CREATE, b"")
                .await
                .map_err(|error| format!("{}: {error}", quote_value(file)))?;
        }
    }
    let batches = search.steps.iter().map(|_| Batch::default()).collect();
    let mut finder = Finder {
        cx,
        search: &search,
        batches,
        pruned: false,
        quit: false,
    };
    for root in &roots {
        let (mut walk, device) = (
            Walk::new(&finder.cx.os, root, search.follow),
            finder.cx.os.stat(root).map(|file| file.device),
        );
        while let Some(visit) = walk.next().filter(|_| !finder.quit) {
            let (entry, is_due) = match visit {
                Visit::Enter(entry)
                    if search.follow == Follow::Always
                        && entry.kind == FileKind::Symlink
                        && finder.cx.os.stat(&entry.path) == Err(Errno::Loop) =>
                {
                    finder
                        .cx
                        .error(format!("{}: {}", quote_value(&entry.path), Errno::Loop));
                    continue;
                }
                Visit::Enter(entry) => {
                    let is_foreign = search.one_filesystem
                        && entry.metadata(&*finder.cx.os).map(|file| file.device) != device;
                    let descends = entry.is_dir() && entry.depth < search.depths[1] && !is_foreign;
                    if !descends {
                        walk.prune();
                    }
                    (entry, !(descends && search.contents_first))
                }
                Visit::Leave(entry) => (entry, search.contents_first),
                Visit::Missing(path, error) | Visit::Unreadable(path, error) => {
                    finder.cx.error(format!("{}: {error}", quote_value(&path)));
                    continue;
                }
            };
            if is_due && entry.depth >= search.depths[0] {
                finder
                    .visit(&Subject {
                        entry: &entry,
                        root,
                        zone: &zone,
                    })
                    .await?;
            }
            if std::mem::take(&mut finder.pruned) {
                walk.prune();
            }
            finder.cx.breathe().await?;
        }
    }
    for index in 0..search.steps.len() {
        finder.run_batch(index).await?;
    }
    Ok(())
}
