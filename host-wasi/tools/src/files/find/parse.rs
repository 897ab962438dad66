//! Compiles an expression to a flat list of steps over one truth value.

use crate::support::dates::parse_date;
use crate::support::mode;
use crate::support::numbers::{parse_count, split_digits};
use crate::support::prelude::*;
use crate::support::walk::Follow;
use jiff::tz::TimeZone;
use std::cmp::Ordering;
use tellin_os::{Access, Time};
use tellin_text::calendar::civil_from_seconds;
use tellin_text::pattern::Pattern;
use tellin_text::regex::{Flavor, Regex, RegexOptions};

const MAX_NESTING: usize = 200;

/// A number that a file has.
#[derive(Clone, Copy)]
pub enum Quantity {
    /// In units of this many bytes, rounded up.
    Size(u64),
    /// Whole days from the time named by the letter to the moment given.
    Days(u8, Time),
    Minutes(u8, Time),
    Links,
    Inode,
    User,
    Group,
}

pub enum Instruction<'a> {
    JumpIf(bool, usize),
    Not,
    Constant(bool),
    Name(Pattern),
    Path(Pattern),
    Target(Pattern),
    Regex(Box<Regex>),
    Type {
        letters: &'a [u8],
        resolved: bool,
    },
    Compare(Quantity, Ordering, f64),
    Newer(u8, Time),
    /// With the prefix: `-` for all bits, `/` for any, or else exactly.
    Mode(u8, u32),
    Permits(Access),
    SameFile(Metadata),
    NoUser,
    NoGroup,
    Empty,
    Prune,
    Quit,
    Delete,
    /// A format, or none for `-ls`, and the file that it goes to.
    Print(Option<&'a [u8]>, Option<&'a [u8]>),
    Run {
        command: &'a [Vec<u8>],
        batched: bool,
        in_folder: bool,
        asks: bool,
    },
}

struct Parser<'a, 'b> {
    cx: &'b Context,
    zone: &'b TimeZone,
    rest: &'a [Vec<u8>],
    flavor: Flavor,
    /// What ages are counted to.
    now: Time,
    search: Search<'a>,
}

pub fn time_of(file: &Metadata, letter: u8) -> Time {
    match letter.to_ascii_lowercase() {
        b'a' => file.accessed,
        b'c' => file.changed,
        _ => file.modified,
    }
}

fn sign(text: &[u8]) -> (Ordering, &[u8]) {
    match text {
        [b'+', rest @ ..] => (Ordering::Greater, rest),
        [b'-', rest @ ..] => (Ordering::Less, rest),
        _ => (Ordering::Equal, text),
    }
}

pub struct Search<'a> {
    pub steps: Vec<Instruction<'a>>,
    /// The least and the greatest.
    pub depths: [usize; 2],
    pub contents_first: bool,
    pub one_filesystem: bool,
    pub follow: Follow,
    pub list_of_roots: Option<&'a [u8]>,
}

pub fn compile<'a>(
    cx: &Context,
    zone: &TimeZone,
    follow: Follow,
    words: &'a [Vec<u8>],
) -> Outcome<Search<'a>> {
    let search = Search {
        steps: Vec::new(),
        depths: [0, usize::MAX],
        contents_first: false,
        one_filesystem: false,
        follow,
        list_of_roots: None,
    };
    let mut parser = Parser {
        cx,
        zone,
        rest: words,
        flavor: Flavor::Emacs,
        now: cx.os.now(),
        search,
    };
    if !words.is_empty() {
        parser.list(0)?;
    }
    if !parser.rest.is_empty() {
        fail!("you have too many ')'");
    }
    let steps = &mut parser.search.steps;
    if steps.iter().any(|step| matches!(step, Instruction::Delete)) {
        if steps.iter().any(|step| matches!(step, Instruction::Prune))
            && !parser.search.contents_first
        {
            fail!(
                "-delete turns on -depth, under which -prune does nothing. To carry on anyway, give -depth"
            );
        }
        parser.search.contents_first = true;
    }
    if !steps.iter().any(|step| {
        matches!(
            step,
            Instruction::Print(..) | Instruction::Run { .. } | Instruction::Delete
        )
    }) {
        steps.extend([
            Instruction::JumpIf(false, usize::MAX),
            Instruction::Print(Some(b"%p\n"), None),
        ]);
    }
    Ok(parser.search)
}

impl<'a> Parser<'a, '_> {
    fn take(&mut self, spellings: &[&str]) -> bool {
        self.peeks(spellings) && self.rest.split_off_first().is_some()
    }

    fn peeks(&self, spellings: &[&str]) -> bool {
        self.rest
            .first()
            .is_some_and(|word| spellings.iter().any(|spelling| spelling.as_bytes() == word))
    }

    fn list(&mut self, depth: usize) -> Outcome {
        self.chain(true, depth)?;
        while self.take(&[","]) {
            self.chain(true, depth)?;
        }
        Ok(())
    }

    /// Terms joined by `-o` if `any`, else by `-a` or nothing.
    fn chain(&mut self, any: bool, depth: usize) -> Outcome {
        let mut jumps = Vec::new();
        loop {
            if any {
                self.chain(false, depth)
            } else {
                self.term(depth)
            }?;
            let goes_on = if any {
                self.take(&["-o", "-or"])
            } else {
                self.take(&["-a", "-and"])
                    || !(self.rest.is_empty() || self.peeks(&["-o", "-or", ")", ","]))
            };
            if !goes_on {
                break;
            }
            jumps.push(self.search.steps.len());
            self.search.steps.push(Instruction::Not);
        }
        jumps.into_iter().for_each(|at| {
            self.search.steps[at] = Instruction::JumpIf(any, self.search.steps.len())
        });
        Ok(())
    }

    fn term(&mut self, depth: usize) -> Outcome {
        let mut negated = false;
        while self.take(&["!", "-not"]) {
            negated = !negated;
        }
        if depth > MAX_NESTING {
            fail!("the expression is nested more than {MAX_NESTING} deep");
        } else if self.take(&["("]) {
            self.list(depth + 1)?;
            if !self.take(&[")"]) {
                fail!(
                    "invalid expression; I was expecting to find a ')' somewhere but did not see one."
                );
            }
        } else {
            let word = self
                .rest
                .split_off_first()
                .ok_or("invalid expression: a test is missing at the end".to_owned())?;
            let step = self.primary(&show(word))?;
            self.search.steps.push(step);
        }
        self.search
            .steps
            .extend(negated.then_some(Instruction::Not));
        Ok(())
    }

    fn value(&mut self, name: &str) -> Outcome<&'a [u8]> {
        Ok(self
            .rest
            .split_off_first()
            .ok_or_else(|| format!("missing argument to `{name}'"))?)
    }

    fn format(&mut self, name: &str) -> Outcome<&'a [u8]> {
        let format = self.value(name)?;
        let mut rest = format.iter();
        while rest.any(|&byte| byte == b'%') {
            if let Some(letter @ (b'B' | b'S' | b'Z')) =
                rest.find(|byte| !b"-+ #.0123456789".contains(byte))
            {
                return Err(self.cx.unsupported(format!("%{}", char::from(*letter))));
            }
        }
        Ok(format)
    }

    fn command(&mut self, name: &str) -> Outcome<Instruction<'a>> {
        let is_end = |at: &usize| {
            self.rest[*at] == b";" || (self.rest[*at] == b"+" && self.rest[at - 1] == b"{}")
        };
        let end = (1..self.rest.len())
            .find(is_end)
            .ok_or_else(|| format!("missing argument to `{name}'"))?;
        let (command, batched) = (&self.rest[..end], self.rest[end] == b"+");
        if batched
            && command[..end - 1]
                .iter()
                .any(|word| memchr::memmem::find(word, b"{}").is_some())
        {
            fail!("Only one instance of {{}} is supported with {name} ... +");
        }
        self.rest = &self.rest[end + 1..];
        Ok(Instruction::Run {
            command,
            batched,
            in_folder: name.ends_with("dir"),
            asks: name.starts_with("-ok"),
        })
    }

    fn primary(&mut self, name: &str) -> Outcome<Instruction<'a>> {
        self.search.contents_first |= matches!(name, "-depth" | "-d");
        self.search.one_filesystem |= matches!(name, "-xdev" | "-mount");
        Ok(match name {
            "-true"
            | "-depth"
            | "-d"
            | "-xdev"
            | "-mount"
            | "-noleaf"
            | "-warn"
            | "-nowarn"
            | "-ignore_readdir_race"
            | "-noignore_readdir_race" => Instruction::Constant(true),
            "-follow" => {
                self.search.follow = Follow::Always;
                Instruction::Constant(true)
            }
            "-daystart" => {
                let now = self.cx.os.now().seconds;
                let [.., hour, minute, second] =
                    civil_from_seconds(now, self.zone).unwrap_or_default();
                self.now = Time {
                    seconds: now - (hour * 3600 + minute * 60 + second) + 86400,
                    nanoseconds: 0,
                };
                Instruction::Constant(true)
            }
            "-files0-from" => {
                self.search.list_of_roots = Some(self.value(name)?);
                Instruction::Constant(true)
            }
            "-fstype" => Instruction::Constant(self.value(name)? == b"tmpfs"),
            "-nouser" => Instruction::NoUser,
            "-nogroup" => Instruction::NoGroup,
            "-false" => Instruction::Constant(false),
            "-readable" => Instruction::Permits(Access::Read),
            "-writable" => Instruction::Permits(Access::Write),
            "-executable" => Instruction::Permits(Access::Execute),
            "-empty" => Instruction::Empty,
            "-prune" => Instruction::Prune,
            "-quit" => Instruction::Quit,
            "-delete" => Instruction::Delete,
            "-print" => Instruction::Print(Some(b"%p\n"), None),
            "-print0" => Instruction::Print(Some(b"%p\0"), None),
            "-ls" => Instruction::Print(None, None),
            "-fls" => Instruction::Print(None, Some(self.value(name)?)),
            "-printf" => Instruction::Print(Some(self.format(name)?), None),
            "-fprint" => Instruction::Print(Some(b"%p\n"), Some(self.value(name)?)),
            "-fprint0" => Instruction::Print(Some(b"%p\0"), Some(self.value(name)?)),
            "-fprintf" => self
                .value(name)
                .and_then(|path| Ok(Instruction::Print(Some(self.format(name)?), Some(path))))?,
            "-exec" | "-execdir" | "-ok" | "-okdir" => self.command(name)?,
            "-name" | "-iname" => {
                Instruction::Name(self.cx.pattern(self.value(name)?, name == "-iname"))
            }
            "-path" | "-wholename" | "-ipath" | "-iwholename" => {
                Instruction::Path(self.cx.pattern(self.value(name)?, name.starts_with("-i")))
            }
            "-lname" | "-ilname" => {
                Instruction::Target(self.cx.pattern(self.value(name)?, name == "-ilname"))
            }
            "-regex" | "-iregex" => {
                let options = RegexOptions {
                    ignore_case: name == "-iregex",
                    utf8: self.cx.utf8,
                    extent: tellin_text::regex::Extent::Line,
                    ..RegexOptions::new(self.flavor)
                };
                Instruction::Regex(Box::new(
                    Regex::new(self.value(name)?, options).map_err(|error| error.to_string())?,
                ))
            }
            "-regextype" => {
                self.flavor = match self.value(name)? {
                    b"emacs" | b"findutils-default" => Flavor::Emacs,
                    b"posix-basic" | b"sed" | b"grep" | b"ed" => Flavor::Basic,
                    b"posix-extended" | b"posix-egrep" | b"egrep" | b"awk" | b"posix-awk"
                    | b"gnu-awk" => Flavor::Extended,
                    other => fail!("Unknown regular expression type {}", quote_value(other)),
                };
                Instruction::Constant(true)
            }
            _ if !name.starts_with('-') => fail!("paths must precede expression: `{name}'"),
            _ => self.file_test(name)?,
        })
    }

    /// The tests that take a value and look at a file's metadata.
    fn file_test(&mut self, name: &str) -> Outcome<Instruction<'a>> {
        const KNOWN: &str = "-type -xtype -maxdepth -mindepth -size -perm -user -group -uid -gid -links -inum -samefile \
            -mtime -atime -ctime -mmin -amin -cmin -newer -anewer -cnewer";
        let compares_times = matches!(
            name.strip_prefix("-newer").map(str::as_bytes),
            Some([b'a' | b'c' | b'm', b'a' | b'c' | b'm' | b't'])
        );
        if !compares_times && !KNOWN.split(' ').any(|known| known == name) {
            return Err(self
                .cx
                .lacking(format!("unknown predicate `{name}'"))
                .into());
        }
        let (value, letter) = (self.value(name)?, name.as_bytes()[1]);
        let invalid = || format!("invalid argument `{}' to `{name}'", show(value));
        let target = || {
            self.cx
                .os
                .stat(value)
                .ok()
                .filter(|_| self.search.follow != Follow::Never)
        };
        let other = || {
            target()
                .map_or_else(|| self.cx.os.lstat(value), Ok)
                .map_err(|error| format!("{}: {error}", quote_value(value)))
        };
        let (order, amount) = sign(value);
        let compare = |quantity| {
            Ok::<_, String>(Instruction::Compare(
                quantity,
                order,
                parse(amount).ok_or_else(invalid)?,
            ))
        };
        Ok(match name {
            "-type" | "-xtype"
                if value
                    .split(|&byte| byte == b',')
                    .all(|kind| matches!(kind, [letter] if b"fdlpscb".contains(letter))) =>
            {
                Instruction::Type {
                    letters: value,
                    resolved: letter == b'x',
                }
            }
            "-type" | "-xtype" => fail!("Unknown argument to {name}: {}", show(value)),
            "-maxdepth" | "-mindepth" => {
                self.search.depths[usize::from(name == "-maxdepth")] =
                    parse(value).ok_or_else(invalid)?;
                Instruction::Constant(true)
            }
            "-size" => {
                let (digits, unit) = split_digits(amount);
                let index = [&b""[..], b"b", b"c", b"w", b"k", b"M", b"G"]
                    .iter()
                    .position(|known| *known == unit)
                    .ok_or_else(invalid)?;
                Instruction::Compare(
                    Quantity::Size(1 << [9, 9, 0, 1, 10, 20, 30][index]),
                    order,
                    parse_count(digits).ok_or_else(invalid)? as f64,
                )
            }
            "-perm" => {
                let prefix = value
                    .first()
                    .copied()
                    .filter(|prefix| b"-/".contains(prefix));
                Instruction::Mode(
                    prefix.unwrap_or(b'='),
                    mode::apply(&value[usize::from(prefix.is_some())..], 0, false, 0)
                        .ok_or_else(invalid)?,
                )
            }
            "-user" | "-group" => match crate::files::attributes::owner(
                self.cx,
                if letter == b'u' { value } else { b"" },
                if letter == b'g' { value } else { b"" },
            )? {
                (Some(uid), _) => Instruction::Compare(Quantity::User, Ordering::Equal, uid.into()),
                (_, gid) => Instruction::Compare(
                    Quantity::Group,
                    Ordering::Equal,
                    gid.ok_or_else(invalid)?.into(),
                ),
            },
            "-uid" => compare(Quantity::User)?,
            "-gid" => compare(Quantity::Group)?,
            "-links" => compare(Quantity::Links)?,
            "-inum" => compare(Quantity::Inode)?,
            "-samefile" => Instruction::SameFile(other()?),
            "-mtime" | "-atime" | "-ctime" => compare(Quantity::Days(letter, self.now))?,
            "-mmin" | "-amin" | "-cmin" => compare(Quantity::Minutes(letter, self.now))?,
            _ => match *name.as_bytes() {
                [_, _, _, _, _, _, ours, b't'] => Instruction::Newer(
                    ours,
                    parse_date(value, self.cx.os.now(), self.zone).ok_or_else(invalid)?,
                ),
                [_, _, _, _, _, _, ours, theirs] => {
                    Instruction::Newer(ours, time_of(&other()?, theirs))
                }
                _ => Instruction::Newer(letter, other()?.modified),
            },
        })
    }
}
