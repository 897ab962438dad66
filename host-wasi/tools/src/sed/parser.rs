//! Reads a script. Errors are worded as GNU sed words them.

use super::script::{Action, Address, Command, Script, Search, Transliteration};
use super::substitute::{Substitution, byte_escape, parse_replacement};
use crate::support::numbers::{parse_count, split_digits};
use crate::support::quote::show;
use crate::support::unicode::{characters, is_blank, is_space};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use tellin_text::regex::{Regex, RegexError, RegexOptions};

type Parsed<T> = Result<T, String>;

struct Parser<'a> {
    rest: &'a [u8],
    options: RegexOptions,
    /// What ends a line of input.
    delimiter: u8,
    /// Whether the error is one that GNU sed gives without a place.
    is_placeless: Cell<bool>,
    script: Script,
    open_blocks: Vec<usize>,
    labels: BTreeMap<&'a [u8], usize>,
    branches: Vec<(usize, &'a [u8])>,
}

/// An error has its offset, if it has a place.
pub fn parse(
    source: &[u8],
    options: RegexOptions,
    delimiter: u8,
) -> Result<Script, (Option<usize>, String)> {
    let (open_blocks, labels, branches, is_placeless) = Default::default();
    let mut parser = Parser {
        rest: source,
        options,
        delimiter,
        is_placeless,
        script: Script::default(),
        open_blocks,
        labels,
        branches,
    };
    loop {
        parser.take_while(|byte| is_space(byte) || byte == b';');
        if parser.rest.is_empty() {
            break;
        }
        if let Err(problem) = parser.command() {
            return Err((
                (!parser.is_placeless.get()).then_some(source.len() - parser.rest.len()),
                problem,
            ));
        }
    }
    if !parser.open_blocks.is_empty() {
        return Err((Some(0), "unmatched `{'".into()));
    }
    let end = parser.script.commands.len();
    for (index, label) in parser.branches {
        let found = if label.is_empty() {
            Some(&end)
        } else {
            parser.labels.get(label)
        };
        if let Action::Branch(_, target) = &mut parser.script.commands[index].action {
            *target = *found.ok_or_else(|| {
                (
                    None,
                    format!("can't find label for jump to `{}'", show(label)),
                )
            })?;
        }
    }
    Ok(parser.script)
}

fn index_of(names: &mut Vec<Vec<u8>>, name: Vec<u8>) -> usize {
    names
        .iter()
        .position(|known| *known == name)
        .unwrap_or_else(|| {
            names.push(name);
            names.len() - 1
        })
}

/// Replaces escapes for bytes. Other backslashes stay if `keep`, and otherwise go.
pub fn convert_escapes(mut text: &[u8], keep: bool) -> Vec<u8> {
    let mut out = Vec::new();
    while let Some(&byte) = text.split_off_first() {
        if byte != b'\\' || text.is_empty() {
            out.push(byte);
        } else if let Some(byte) = byte_escape(&mut text) {
            out.push(byte);
        } else {
            out.extend(keep.then_some(byte));
            out.extend(text.split_off_first());
        }
    }
    out
}

/// The length of the bracket expression that `text` starts with, if it is closed on this line.
pub fn bracket_length(text: &[u8]) -> Option<usize> {
    let mut at = 1 + usize::from(text.get(1) == Some(&b'^'));
    at += usize::from(text.get(at) == Some(&b']'));
    loop {
        at += match text.get(at..)? {
            [] | [b'\n', ..] => return None,
            [b']', ..] => return Some(at + 1),
            [b'[', kind @ (b':' | b'.' | b'='), rest @ ..] => {
                4 + memchr::memmem::find(rest, &[*kind, b']'])?
            }
            _ => 1,
        };
    }
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn is_gnu(&self) -> bool {
        self.options.gnu_operators
    }

    fn take(&mut self, byte: u8) -> bool {
        self.rest.first() == Some(&byte) && self.next().is_some()
    }

    fn take_while(&mut self, wanted: fn(u8) -> bool) -> &'a [u8] {
        let length = self.rest.iter().take_while(|&&byte| wanted(byte)).count();
        self.rest.split_off(..length).unwrap_or_default()
    }

    fn number(&mut self) -> Option<u64> {
        self.take_while(is_blank);
        let digits;
        (digits, self.rest) = split_digits(self.rest);
        parse_count(digits)
    }

    /// The number after `l`, `q` or `Q`.
    fn operand(&mut self) -> Option<u64> {
        if self.is_gnu() { self.number() } else { None }
    }

    fn rest_of_line(&mut self) -> Vec<u8> {
        self.take_while(is_blank);
        self.take_while(|byte| byte != b'\n').to_vec()
    }

    fn file_name(&mut self) -> Parsed<Vec<u8>> {
        Some(self.rest_of_line())
            .filter(|name| !name.is_empty())
            .ok_or("missing filename in r/R/w/W commands".into())
    }

    fn output_file(&mut self) -> Parsed<usize> {
        self.file_name()
            .map(|name| index_of(&mut self.script.outputs, name))
    }

    fn label(&mut self) -> &'a [u8] {
        self.take_while(is_blank);
        self.take_while(|byte| !is_space(byte) && !b";}#".contains(&byte))
    }

    /// The text up to `delimiter`, which a backslash makes part of it.
    fn delimited(&mut self, delimiter: u8, is_regex: bool) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        loop {
            if is_regex
                && delimiter != b'['
                && self.rest.starts_with(b"[")
                && let Some(length) = bracket_length(self.rest)
            {
                let bracket = self.rest.split_off(..length)?;
                let is_escape = |at: usize| bracket[at..].starts_with(&[b'\\', delimiter]);
                text.extend(
                    (0..length)
                        .filter(|&at| !is_escape(at))
                        .map(|at| bracket[at]),
                );
                continue;
            }
            match self.next()? {
                b'\n' => return None,
                byte if byte == delimiter => return Some(text),
                b'\\' => match self.next()? {
                    byte if byte == b'\n' || (byte == delimiter && (is_regex || byte != b'&')) => {
                        text.push(byte)
                    }
                    byte => text.extend([b'\\', byte]),
                },
                byte => text.push(byte),
            }
        }
    }

    /// For POSIX, a backslash in a bracket expression is itself.
    fn convert_pattern(&self, mut source: &[u8]) -> Vec<u8> {
        let (mut pattern, mut at) = (Vec::new(), 0);
        while at < source.len() && !self.is_gnu() {
            if source[at] == b'['
                && let Some(length) = bracket_length(&source[at..])
            {
                pattern.extend(convert_escapes(&source[..at], true));
                pattern.extend_from_slice(&source[at..at + length]);
                (source, at) = (&source[at + length..], 0);
            } else {
                at += 1 + usize::from(source[at] == b'\\');
            }
        }
        pattern.extend(convert_escapes(source, true));
        pattern
    }

    fn search(&self, source: &[u8], ignore_case: bool, multiline: bool) -> Parsed<Search> {
        if source.is_empty() {
            return if ignore_case || multiline {
                Err("no previous regular expression".into())
            } else {
                Ok(None)
            };
        }
        let is_anchor =
            |at: usize| source[at] == b'$' || (source[at] == b'^' && !source[..at].ends_with(b"["));
        if multiline && self.delimiter != b'\n' && (0..source.len()).any(is_anchor) {
            return Err("^ and $ under the M flag are not supported with -z".into());
        }
        let options = RegexOptions {
            ignore_case,
            multiline,
            ..self.options
        };
        let regex = Regex::new(&self.convert_pattern(source), options);
        self.is_placeless
            .set(regex.as_ref().is_err_and(RegexError::is_bare_class));
        regex
            .map(|regex| Some(Rc::new(regex)))
            .map_err(|error| error.to_string())
    }

    fn address(&mut self) -> Parsed<Option<Address>> {
        if let Some(line) = self.number() {
            self.take_while(is_blank);
            let step = if self.is_gnu() && self.take(b'~') {
                self.number().unwrap_or(0)
            } else {
                0
            };
            return Ok(Some(if step > 0 {
                Address::Step(line, step)
            } else {
                Address::Line(line)
            }));
        } else if self.take(b'$') {
            return Ok(Some(Address::Last));
        } else if !self.take(b'\\') && !self.rest.starts_with(b"/") {
            return Ok(None);
        }
        let source = self
            .next()
            .and_then(|delimiter| self.delimited(delimiter, true))
            .ok_or("unterminated address regex")?;
        let flags = self.take_while(if self.is_gnu() {
            |byte| b"IM \t".contains(&byte)
        } else {
            is_blank
        });
        Ok(Some(Address::Matching(self.search(
            &source,
            flags.contains(&b'I'),
            flags.contains(&b'M'),
        )?)))
    }

    fn range_end(&mut self) -> Parsed<Option<Address>> {
        self.take_while(is_blank);
        if !self.take(b',') {
            return Ok(None);
        }
        self.take_while(is_blank);
        Ok(Some(if self.is_gnu() && self.take(b'+') {
            Address::Further(self.number().unwrap_or(0))
        } else if self.is_gnu() && self.take(b'~') {
            Address::Multiple(self.number().unwrap_or(0))
        } else {
            self.address()?.ok_or("unexpected `,'")?
        }))
    }

    /// The text of `a`, `i` or `c`, with its newline.
    fn text(&mut self) -> Parsed<Vec<u8>> {
        self.take_while(is_blank);
        if self.rest.is_empty() || !(self.is_gnu() || self.rest.starts_with(b"\\")) {
            return Err("expected \\ after `a', `c' or `i'".into());
        } else if self.take(b'\\')
            && (self.rest.is_empty() || (self.take(b'\n') && self.rest.is_empty()))
        {
            return Ok(Vec::new());
        }
        let mut end = 0;
        while self.rest.get(end).is_some_and(|&byte| byte != b'\n') {
            end += if self.rest[end] == b'\\' { 2 } else { 1 };
        }
        let dangling = usize::from(end > self.rest.len());
        let raw = self.rest.split_off(..end - dangling).unwrap_or_default();
        Ok([
            &convert_escapes(&raw[..raw.len() - dangling], false),
            &b"\n"[..],
        ]
        .concat())
    }

    fn two_parts(&mut self, letter: char) -> Parsed<(Vec<u8>, Vec<u8>)> {
        let parts = self.next().and_then(|end| {
            Some((
                self.delimited(end, letter == 's')?,
                self.delimited(end, false)?,
            ))
        });
        parts.ok_or_else(|| format!("unterminated `{letter}' command"))
    }

    fn substitution(&mut self) -> Parsed<Action> {
        let (source, replacement) = self.two_parts('s')?;
        let (mut ignore_case, mut multiline) = (false, false);
        let mut command = Substitution {
            replacement: parse_replacement(&replacement, self.is_gnu()),
            ..Substitution::default()
        };
        loop {
            if let Some(number) = self.number() {
                if number == 0 || std::mem::replace(&mut command.occurrence, number) != 0 {
                    return Err(
                        "the number option to `s' command must be given once, and may not be zero"
                            .into(),
                    );
                }
                continue;
            } else if matches!(
                self.rest,
                [] | [b'}' | b'#' | b';' | b'\n', ..] | [b'\r', b'\n', ..]
            ) {
                break;
            }
            match self.next() {
                Some(b'g') if !command.global => command.global = true,
                Some(b'p') if !command.print => command.print = true,
                Some(b'e') if self.is_gnu() => {
                    command.execute = true;
                    command.print_command |= std::mem::take(&mut command.print);
                }
                Some(b'i' | b'I') if self.is_gnu() => ignore_case = true,
                Some(b'm' | b'M') if self.is_gnu() => multiline = true,
                Some(b'w') => command.write = Some(self.output_file()?),
                Some(flag @ (b'g' | b'p')) => {
                    return Err(format!(
                        "multiple `{}' options to `s' command",
                        char::from(flag)
                    ));
                }
                _ => return Err("unknown option to `s'".into()),
            }
        }
        command.search = self.search(&source, ignore_case, multiline)?;
        match command.highest_group() {
            group
                if command
                    .search
                    .as_ref()
                    .is_some_and(|regex| regex.groups() < group)
                    && self.is_gnu() =>
            {
                Err(format!("invalid reference \\{group} on `s' command's RHS"))
            }
            _ => Ok(Action::Substitute(Box::new(command))),
        }
    }

    fn transliteration(&mut self) -> Parsed<Action> {
        let (from, to) = self.two_parts('y')?;
        let split = |text| {
            characters(&convert_escapes(text, false), self.options.utf8)
                .map(<[u8]>::to_vec)
                .collect::<Vec<_>>()
        };
        match (split(&from), split(&to)) {
            (from, to) if from.len() == to.len() => Ok(Action::Transliterate(
                Transliteration::new(from.into_iter().zip(to).collect()),
            )),
            _ => Err("strings for `y' command are different lengths".into()),
        }
    }

    fn end_of_command(&mut self) -> Parsed<()> {
        self.take_while(|byte| is_blank(byte) || byte == b'\r');
        match self.rest {
            [] | [b'}' | b'#' | b';' | b'\n', ..] => Ok(()),
            _ => self
                .next()
                .map_or(Ok(()), |_| Err("extra characters after command".into())),
        }
    }

    fn command(&mut self) -> Parsed<()> {
        let first = self.address()?;
        let last = if first.is_some() {
            self.range_end()?
        } else {
            None
        };
        self.take_while(is_blank);
        let negated = self.take(b'!');
        self.take_while(is_blank);
        let letter = self
            .next()
            .filter(|&letter| letter != b'\n')
            .ok_or("missing command")?;
        let reads_first = letter == b'r' && last.is_none();
        if matches!(first, Some(Address::Line(0)))
            && !(self.is_gnu() && (reads_first || matches!(last, Some(Address::Matching(_)))))
        {
            return Err("invalid usage of line address 0".into());
        }
        let here = self.script.commands.len();
        let action = match letter {
            _ if !self.is_gnu() && b"eFvzQTRW".contains(&letter) => {
                return Err(format!("unknown command: `{}'", char::from(letter)));
            }
            b'a' | b'i' | b'l' | b'=' | b'r' if last.is_some() && !self.is_gnu() => {
                return Err("command only uses one address".into());
            }
            b'!' => return Err("multiple `!'s".into()),
            b'#' if first.is_some() => return Err("comments don't accept any addresses".into()),
            b':' | b'}' if first.is_some() => {
                return Err(format!("{} doesn't want any addresses", char::from(letter)));
            }
            b'q' | b'Q' if last.is_some() => return Err("command only uses one address".into()),
            b'#' | b'v' => {
                self.take_while(if letter == b'#' {
                    |byte| byte != b'\n'
                } else {
                    |byte| !b";\n".contains(&byte)
                });
                return Ok(());
            }
            b':' => {
                let label = Some(self.label())
                    .filter(|label| !label.is_empty())
                    .ok_or("\":\" lacks a label")?;
                self.labels.insert(label, here);
                return Ok(());
            }
            b'}' => {
                let start = self.open_blocks.pop().ok_or("unexpected `}'")?;
                self.script.commands[start].action = Action::Block(here);
                return self.end_of_command();
            }
            b'{' => {
                self.open_blocks.push(here);
                Action::Block(0)
            }
            b'b' | b't' | b'T' => {
                let label = self.label();
                self.branches.push((here, label));
                Action::Branch((letter != b'b').then_some(letter == b't'), 0)
            }
            b'a' => Action::Append(self.text()?),
            b'i' => Action::Insert(self.text()?),
            b'c' => Action::Change(self.text()?),
            b'e' => Action::Execute(self.rest_of_line()),
            b's' => self.substitution()?,
            b'y' => self.transliteration()?,
            b'q' | b'Q' => Action::Quit {
                print: letter == b'q',
                status: self.operand().unwrap_or(0) as i32 & 0xff,
            },
            b'l' => Action::List(self.operand()),
            b'r' => Action::ReadFile(self.file_name()?),
            b'R' => Action::ReadLine(
                self.file_name()
                    .map(|name| index_of(&mut self.script.inputs, name))?,
            ),
            b'w' | b'W' => Action::Write {
                file: self.output_file()?,
                first_line: letter == b'W',
            },
            _ if b"=dDFgGhHnNpPxz".contains(&letter) => Action::Plain(letter),
            _ => return Err(format!("unknown command: `{}'", letter.escape_ascii())),
        };
        self.script.commands.push(Command {
            first,
            last,
            negated,
            action,
        });
        if b"{btT".contains(&letter) {
            Ok(())
        } else {
            self.end_of_command()
        }
    }
}
