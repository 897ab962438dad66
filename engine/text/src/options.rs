//! GNU-style command lines: clustered flags, `--long=value`, abbreviations, options after operands, and `--`.
//!
//! An option is declared by its names, as a help text shows them. [`Arguments::parse`] finds them in such a text: on each
//! indented line that starts with `-`, up to the first run of two spaces.
//!
//! ```text
//!   -a, --all              takes no value
//!   -n, --lines=NUM        needs a value, under every name (`-n NUM` does as well)
//!   -F, --classify[=WHEN]  the long name may have an attached value
//!   -i[SUF], --edit[=SUF]  so may the short one
//!   -NUM                   a run of digits, which is the value
//! ```
//!
//! There an option is known by its first name, dashes included. [`Arguments::parse_declared`] takes a table instead, and
//! the caller's own keys.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Options may follow operands.
    Anywhere,
    /// The first operand ends the options, as for programs that run a command.
    OptionsFirst,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag<Key = &'static str> {
    pub name: Key,
    /// Empty if there is none.
    pub value: Vec<u8>,
    /// How many operands came before it.
    pub position: usize,
}

#[derive(Clone, Debug)]
pub struct Arguments<Key = &'static str> {
    /// In the order given.
    pub flags: Vec<Flag<Key>>,
    pub operands: Vec<Vec<u8>>,
}

impl<Key> Default for Arguments<Key> {
    fn default() -> Self {
        Self {
            flags: Vec::new(),
            operands: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OptionError {
    /// `--help` was given.
    Help,
    /// `--version` was given.
    Version,
    /// In the words of GNU's getopt, without the program's name.
    Invalid(String),
    /// Likewise, for an option that was not declared.
    Unknown(String),
}

impl fmt::Display for OptionError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Help => "unrecognized option '--help'",
            Self::Version => "unrecognized option '--version'",
            Self::Invalid(message) | Self::Unknown(message) => message,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Nothing,
    Value,
    AttachedValue,
}

#[derive(Clone, Copy)]
struct Spelling<Key> {
    text: &'static str,
    name: Key,
    takes: Takes,
}

/// Each option's key, and its names.
type Table<'a, Key> = &'a [(Key, &'static str)];

/// A name without the value that it may show.
fn bare(word: &str) -> &str {
    &word[..word
        .bytes()
        .position(|byte| b"=[ ,".contains(&byte))
        .unwrap_or(word.len())]
}

fn spellings<Key: Copy>(table: Table<Key>) -> impl Iterator<Item = Spelling<Key>> {
    table.iter().flat_map(|&(name, names)| {
        let words = move || names.split(',').map(str::trim_ascii_start);
        let required = words().any(|word| word[bare(word).len()..].starts_with(['=', ' ']));
        words().map(move |word| {
            let takes = match (word.ends_with(']'), required) {
                (_, true) => Takes::Value,
                (true, false) => Takes::AttachedValue,
                (false, false) => Takes::Nothing,
            };
            Spelling {
                text: bare(word),
                name,
                takes,
            }
        })
    })
}

fn find_long<Key: Copy + PartialEq>(
    table: Table<Key>,
    given: &[u8],
    whole: &[u8],
) -> Result<Spelling<Key>, OptionError> {
    let mut candidates: Vec<Spelling<Key>> = Vec::new();
    for spelling in spellings(table).filter(|spelling| spelling.text.as_bytes().starts_with(given))
    {
        if spelling.text.len() == given.len() {
            return Ok(spelling);
        }
        if candidates.iter().all(|other| other.name != spelling.name) {
            candidates.push(spelling);
        }
    }
    let shown = String::from_utf8_lossy(whole);
    match (given, &candidates[..]) {
        (b"--help", _) => Err(OptionError::Help),
        (b"--version", _) => Err(OptionError::Version),
        (_, []) => Err(OptionError::Unknown(format!(
            "unrecognized option '{shown}'"
        ))),
        (_, [only]) => Ok(*only),
        _ => {
            let list: String = candidates
                .iter()
                .map(|spelling| format!(" '{}'", spelling.text))
                .collect();
            Err(OptionError::Invalid(format!(
                "option '{shown}' is ambiguous; possibilities:{list}"
            )))
        }
    }
}

impl Arguments {
    /// Reads `args`, which leave out the program's name, against the options that `help` declares.
    pub fn parse(help: &'static str, order: Order, args: &[Vec<u8>]) -> Result<Self, OptionError> {
        let declare = |line: &'static str| {
            let names = line.split_once("  ").map_or(line, |(names, _)| names);
            (bare(names), names)
        };
        let lines = help.lines().filter(|line| line.starts_with("  -"));
        let table: Vec<_> = lines.map(|line| declare(&line[2..])).collect();
        Self::parse_declared(&table, order, args)
    }
}

impl<Key: Copy + PartialEq> Arguments<Key> {
    /// For a command that has no options: every argument is an operand, except a lone `--help` or `--version`.
    pub fn only_operands(args: Vec<Vec<u8>>) -> Result<Self, OptionError> {
        match &args[..] {
            [only] if only == b"--help" => Err(OptionError::Help),
            [only] if only == b"--version" => Err(OptionError::Version),
            _ => Ok(Self {
                flags: Vec::new(),
                operands: args,
            }),
        }
    }

    /// Reads `args`, which leave out the program's name.
    pub fn parse_declared(
        table: Table<Key>,
        order: Order,
        args: &[Vec<u8>],
    ) -> Result<Self, OptionError> {
        let mut parsed = Self::default();
        let mut rest = args.iter();
        while let Some(arg) = rest.next() {
            match &arg[..] {
                b"--" => break,
                [b'-', b'-', ..] => parsed.read_long(table, arg, &mut rest)?,
                [b'-', cluster @ ..] if !cluster.is_empty() => {
                    parsed.read_cluster(table, cluster, &mut rest)?
                }
                _ => {
                    parsed.operands.push(arg.clone());
                    if order == Order::OptionsFirst {
                        break;
                    }
                }
            }
        }
        parsed.operands.extend(rest.cloned());
        Ok(parsed)
    }

    fn read_long(
        &mut self,
        table: Table<Key>,
        arg: &[u8],
        rest: &mut std::slice::Iter<Vec<u8>>,
    ) -> Result<(), OptionError> {
        let (given, attached) = match memchr::memchr(b'=', arg) {
            Some(at) => (&arg[..at], Some(&arg[at + 1..])),
            None => (arg, None),
        };
        let Spelling { text, name, takes } = find_long(table, given, arg)?;
        let value = match (takes, attached) {
            (Takes::Nothing, Some(_)) => {
                return Err(OptionError::Invalid(format!(
                    "option '{text}' doesn't allow an argument"
                )));
            }
            (Takes::Value, None) => rest.next().ok_or_else(|| {
                OptionError::Invalid(format!("option '{text}' requires an argument"))
            })?,
            _ => attached.unwrap_or_default(),
        };
        self.push(name, value);
        Ok(())
    }

    fn read_cluster(
        &mut self,
        table: Table<Key>,
        mut cluster: &[u8],
        rest: &mut std::slice::Iter<Vec<u8>>,
    ) -> Result<(), OptionError> {
        while let [letter, tail @ ..] = cluster {
            let complaint = |what| format!("{what} -- '{}'", letter.escape_ascii());
            let matches = |spelling: &Spelling<Key>| {
                spelling.text.as_bytes() == [b'-', *letter]
                    || (spelling.text == "-NUM" && letter.is_ascii_digit())
            };
            let spelling = spellings(table)
                .find(matches)
                .ok_or_else(|| OptionError::Unknown(complaint("invalid option")))?;
            let value: &[u8];
            (value, cluster) = match spelling.takes {
                _ if spelling.text == "-NUM" => cluster.split_at(
                    cluster
                        .iter()
                        .take_while(|byte| byte.is_ascii_digit())
                        .count(),
                ),
                Takes::Nothing => (&[][..], tail),
                Takes::Value if tail.is_empty() => (
                    &rest.next().ok_or_else(|| {
                        OptionError::Invalid(complaint("option requires an argument"))
                    })?[..],
                    tail,
                ),
                _ => (tail, &[][..]),
            };
            self.push(spelling.name, value);
        }
        Ok(())
    }

    fn push(&mut self, name: Key, value: &[u8]) {
        self.flags.push(Flag {
            name,
            value: value.to_vec(),
            position: self.operands.len(),
        });
    }

    pub fn has<Name>(&self, name: Name) -> bool
    where
        Key: PartialEq<Name>,
    {
        self.value(name).is_some()
    }

    pub fn has_any<Name>(&self, names: &[Name]) -> bool
    where
        Key: PartialEq<Name>,
    {
        self.last_of(names).is_some()
    }

    /// The last value given for an option.
    pub fn value<Name>(&self, name: Name) -> Option<&[u8]>
    where
        Key: PartialEq<Name>,
    {
        self.flags
            .iter()
            .rfind(|flag| flag.name == name)
            .map(|flag| &flag.value[..])
    }

    pub fn values<Name>(&self, name: Name) -> impl Iterator<Item = &[u8]>
    where
        Key: PartialEq<Name>,
    {
        self.flags
            .iter()
            .filter(move |flag| flag.name == name)
            .map(|flag| &flag.value[..])
    }

    /// Which of several options that override each other came last.
    pub fn last_of<Name>(&self, names: &[Name]) -> Option<Key>
    where
        Key: PartialEq<Name>,
    {
        self.flags
            .iter()
            .rev()
            .map(|flag| flag.name)
            .find(|given| names.iter().any(|name| given == name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HELP: &str = "Usage: demo
  -a, --all  everything
  -n, --lines=NUM  how many
  -i[SUF], --in-place[=SUF]  edit
  --list  list
  -NUM  context";

    fn parse(order: Order, line: &str) -> String {
        let args: Vec<_> = line
            .split(' ')
            .map(|word| word.as_bytes().to_vec())
            .collect();
        match Arguments::parse(HELP, order, &args) {
            Ok(parsed) => {
                let flags = parsed
                    .flags
                    .iter()
                    .map(|flag| format!("{}:{} ", flag.name, flag.value.escape_ascii()));
                flags
                    .chain(
                        parsed
                            .operands
                            .iter()
                            .map(|operand| format!("<{}>", operand.escape_ascii())),
                    )
                    .collect()
            }
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn reads_every_form_of_option() {
        assert_eq!(
            parse(Order::Anywhere, "-an5 x --lines 6 - --al -- -a"),
            "-a: -n:5 -n:6 -a: <x><-><-a>"
        );
        assert_eq!(
            parse(Order::Anywhere, "-i x -i.bak --in-place=y -12a"),
            "-i: -i:.bak -i:y -NUM:12 -a: <x>"
        );
        assert_eq!(parse(Order::OptionsFirst, "-a x -z"), "-a: <x><-z>");
    }

    #[test]
    fn names_what_it_refuses() {
        assert_eq!(parse(Order::Anywhere, "-az"), "invalid option -- 'z'");
        assert_eq!(
            parse(Order::Anywhere, "-n"),
            "option requires an argument -- 'n'"
        );
        assert_eq!(
            parse(Order::Anywhere, "--all=1"),
            "option '--all' doesn't allow an argument"
        );
        assert_eq!(
            parse(Order::Anywhere, "--li"),
            "option '--li' is ambiguous; possibilities: '--lines' '--list'"
        );
    }
}
