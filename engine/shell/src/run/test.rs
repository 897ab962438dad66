//! `[[ ]]`, and the operators that it shares with `test`.

use crate::code::{Label, PatternWord, Switch, Test};
use crate::flow::{Flow, Result};
use crate::options::{Family, Opt};
use crate::values::{Str, Value, decimal};
use crate::variables::{Attributes, Key, Place, Symbol};
use crate::{Shell, complain};
use tellin_os::{Access, FileKind, Os, Task};
use tellin_text::regex::Regex;

impl Shell {
    #[inline]
    pub(super) fn run_test(&mut self, test: &Test) -> Result<i32> {
        self.holds(test).map(|holds| (!holds).into())
    }

    fn holds(&mut self, test: &Test) -> Result<bool> {
        match test {
            Test::Any(tests) | Test::All(tests) => {
                let decisive = matches!(test, Test::Any(_));
                for test in tests {
                    if self.holds(test)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            Test::Not(inner) => self.holds(inner).map(|holds| !holds),
            Test::Unary(letter, operand) => {
                let operand = self.word_text(operand)?;
                self.trace_test(&[&[b'-', *letter], &operand]);
                unary_test(self, *letter, &operand)
            }
            Test::Binary(left, (operator, orderings), right) => {
                let (left, right) = (self.word_scalar(left)?, self.word_scalar(right)?);
                if self.options.has(Opt::XTRACE) {
                    self.trace_test(&[
                        &left.clone().into_text(),
                        operator.as_bytes(),
                        &right.clone().into_text(),
                    ]);
                }
                let Some(orderings) = orderings else {
                    return Ok(binary_test(
                        &*self.os,
                        &left.into_text(),
                        operator.as_bytes(),
                        &right.into_text(),
                    ));
                };
                self.position.builtin = "[[";
                let numbers = self
                    .evaluate_scalar(&left)
                    .and_then(|left| Ok(orderings.hold_for(left, self.evaluate_scalar(&right)?)));
                self.position.builtin = "";
                numbers.or_else(|flow| flow.into_status().map(|_| false))
            }
            Test::Pattern {
                subject,
                operator,
                pattern,
            } => {
                let subject = self.word_text(subject)?;
                let matches = self.matches(pattern, &subject, true)?;
                if self.options.has(Opt::XTRACE) {
                    self.trace_test(&[&subject, operator.as_bytes(), &pattern.source()]);
                }
                Ok(matches != (*operator == "!="))
            }
            Test::Regex { subject, regex } => {
                let subject = self.word_text(subject)?;
                self.matches_regex(regex, &subject)
            }
        }
    }

    pub(super) fn run_test_waiting<'a>(&'a mut self, test: &'a Test) -> Task<'a, Result<i32>> {
        Box::pin(async move {
            match test {
                Test::Any(tests) | Test::All(tests) => {
                    let decisive = matches!(test, Test::All(_)).into();
                    for test in tests {
                        if self.run_test_waiting(test).await? == decisive {
                            return Ok(decisive);
                        }
                    }
                    Ok(1 - decisive)
                }
                Test::Not(inner) => Ok(1 - self.run_test_waiting(inner).await?),
                _ => {
                    for word in test.words() {
                        self.prepare(word).await?;
                    }
                    self.run_test(test)
                }
            }
        })
    }

    #[inline(always)]
    pub(super) fn matches(
        &mut self,
        pattern: &PatternWord,
        subject: &[u8],
        always_extended: bool,
    ) -> Result<bool> {
        self.fuel.spend(subject.len());
        if let Some(framing) = &pattern.framing
            && !self.options.has(Opt::NOCASEMATCH)
            && !self.options.has(Opt::XTRACE)
            && let Some(matches) =
                self.peek_framed(framing, &pattern.word, |framed| framed.matches(subject))
        {
            return Ok(matches);
        }
        self.matches_compiled(pattern, subject, always_extended)
    }

    fn matches_compiled(
        &mut self,
        pattern: &PatternWord,
        subject: &[u8],
        always_extended: bool,
    ) -> Result<bool> {
        let mut options = self.pattern_options(self.options.has(Opt::NOCASEMATCH));
        options.extended |= always_extended;
        if let Some(matches) = pattern.with_constant(options, |compiled| compiled.matches(subject))
        {
            return Ok(matches);
        }
        if pattern.is_verbatim && !options.ignore_case && !self.options.has(Opt::XTRACE) {
            return Ok(*self.word_text(&pattern.word)? == *subject);
        }
        Ok(self.pattern(pattern, options)?.matches(subject))
    }

    /// Where the arm that matches starts.
    #[inline(never)]
    pub(super) fn find_arm(&mut self, switch: &Switch) -> Result<Label> {
        let subject = self.case_subject(&switch.subject)?;
        let subject = &subject[..];
        for (pattern, start) in &switch.arms {
            if self.matches(pattern, subject, false)? {
                return Ok(*start);
            }
        }
        Ok(switch.otherwise)
    }

    fn matches_regex(&mut self, word: &PatternWord<Regex>, subject: &[u8]) -> Result<bool> {
        let regex = self.regex(word)?.ok_or(Flow::Misused)?;
        if self.options.has(Opt::XTRACE) {
            self.trace_test(&[subject, b"=~", &word.source()]);
        }
        self.fuel.spend(subject.len() + 256);
        let captures = &mut self.scratch.captures;
        let found = regex.captures_at(subject, 0, captures);
        let groups = (0..=regex.groups())
            .filter(|_| found)
            .map(|group| Str::from(&subject[captures.get(group).unwrap_or_default()]));
        let variable = self.variables.edit(Symbol::BASH_REMATCH);
        (variable.value, variable.attributes) = (Value::list(groups), Attributes::empty());
        if let Err(cause) = regex.check() {
            complain!(self, "[[: {cause}");
            return Err(Flow::Misused);
        }
        Ok(found)
    }

    fn is_set(&mut self, name: &[u8]) -> Result<bool> {
        if let Some(number) = decimal(name) {
            return Ok((0..=self.parameters.positionals.len() as i64).contains(&number));
        }
        Ok(match self.place_named(name)? {
            Some(Place {
                symbol,
                key: Some(Key::All { joined }),
            }) => match self.value(symbol) {
                Value::Associative(array) if self.options.level() > 51 => {
                    array.get(if joined { b"*" } else { b"@" }).is_some()
                }
                value => value.len() > 0,
            },
            Some(place) => self.read(&place).is_some(),
            None => false,
        })
    }
}

/// The other binary operators.
pub fn binary_test(os: &dyn Os, left: &[u8], operator: &[u8], right: &[u8]) -> bool {
    let modified = |path| os.stat(path).ok().map(|file| file.modified);
    match operator {
        b"=" | b"==" => left == right,
        b"!=" => left != right,
        b"<" => left < right,
        b">" => left > right,
        b"-nt" => modified(left) > modified(right),
        b"-ot" => modified(left) < modified(right),
        _ => os
            .stat(left)
            .is_ok_and(|left| os.stat(right).is_ok_and(|right| left.is_same_file(&right))),
    }
}

pub fn unary_test(shell: &mut Shell, letter: u8, operand: &[u8]) -> Result<bool> {
    let os = &*shell.os;
    Ok(match letter {
        b'n' => !operand.is_empty(),
        b'z' => operand.is_empty(),
        b'v' => return shell.is_set(operand),
        b'R' => shell
            .symbols
            .find(operand)
            .is_some_and(|symbol| shell.variables.get(symbol).has(Attributes::REFERENCE)),
        b'o' => Opt::named(Family::Set, operand).is_some_and(|option| shell.options.has(option)),
        b't' => {
            let fd = decimal(operand).and_then(|fd| fd.try_into().ok());
            fd.is_some_and(|fd| os.is_terminal(fd) && !(fd == 1 && shell.output.is_capturing()))
        }
        b'r' => os.access(operand, Access::Read).is_ok(),
        b'w' => os.access(operand, Access::Write).is_ok(),
        b'x' => os.access(operand, Access::Execute).is_ok(),
        b'h' | b'L' => os
            .lstat(operand)
            .is_ok_and(|file| file.kind == FileKind::Symlink),
        _ => os.stat(operand).is_ok_and(|file| match letter {
            b'f' => file.is_file(),
            b'd' => file.is_dir(),
            b'b' => file.kind == FileKind::BlockDevice,
            b'c' => file.kind == FileKind::CharDevice,
            b'p' => file.kind == FileKind::Fifo,
            b'S' => file.kind == FileKind::Socket,
            b's' => file.size > 0,
            b'u' => file.mode & 0o4000 != 0,
            b'g' => file.mode & 0o2000 != 0,
            b'k' => file.mode & 0o1000 != 0,
            b'O' => file.uid == os.credentials().effective_uid,
            b'G' => file.gid == os.credentials().effective_gid,
            b'N' => file.modified > file.accessed,
            _ => true,
        }),
    })
}
