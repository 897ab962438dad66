//! All that starts with a parenthesis, and the names and numbers of groups.

use super::{Modes, Parsed, Parser, choice, fail, unsupported};
use crate::regex::Flavor;
use crate::regex::tree::{Node, Verb};

const MOST_NESTING: usize = 100;
const LONGEST_NAME: usize = 32;

/// The spellings of each assertion, whether it looks behind, and whether it is negative.
const ASSERTIONS: [([&str; 3], bool, bool); 4] = [
    (["?=", "*pla:", "*positive_lookahead:"], false, false),
    (["?!", "*nla:", "*negative_lookahead:"], false, true),
    (["?<=", "*plb:", "*positive_lookbehind:"], true, false),
    (["?<!", "*nlb:", "*negative_lookbehind:"], true, true),
];

impl<'a> Parser<'a> {
    /// Takes the first half of one of `pairs`, and returns the second.
    pub(super) fn opening(&mut self, pairs: &[(&str, &'static str)]) -> Option<&'static str> {
        pairs
            .iter()
            .find(|(start, _)| self.eat(start))
            .map(|(_, end)| *end)
    }

    fn name(&mut self, end: &str) -> Parsed<&'a str> {
        let utf8 = self.utf8;
        let name = self.take_while(usize::MAX, |byte| {
            byte.is_ascii_alphanumeric() || byte == b'_' || (utf8 && byte > 0x7f)
        });
        match name.as_bytes() {
            [] => fail("subpattern name expected"),
            [b'0'..=b'9', ..] => fail("subpattern name must start with a non-digit"),
            _ if name.len() > LONGEST_NAME => {
                fail("subpattern name is too long (maximum 32 code units)")
            }
            _ if !self.eat(end) => fail("syntax error in subpattern name (missing terminator?)"),
            _ => Ok(name),
        }
    }

    pub(super) fn existing_group(&mut self, number: usize) -> Parsed<usize> {
        self.refers_to_groups = true;
        match &self.all_groups {
            Some(all) if number > all.count => fail("reference to non-existent subpattern"),
            _ => Ok(number),
        }
    }

    /// The groups whose name comes next.
    pub(super) fn named_groups(&mut self, end: &str) -> Parsed<Vec<usize>> {
        let name = self.name(end)?;
        self.refers_to_groups = true;
        let Some(all) = &self.all_groups else {
            return Ok(vec![1]);
        };
        let groups: Vec<usize> = all
            .names
            .iter()
            .filter(|(known, _)| known == name)
            .map(|(_, group)| *group)
            .collect();
        if groups.is_empty() {
            fail("reference to non-existent subpattern")
        } else {
            Ok(groups)
        }
    }

    fn is_at_number(&self) -> bool {
        matches!(
            self.rest,
            [b'0'..=b'9', ..] | [b'+' | b'-', b'0'..=b'9', ..]
        )
    }

    /// The groups that a number, a distance or a name stands for.
    pub(super) fn groups_up_to(&mut self, end: &str) -> Parsed<Vec<usize>> {
        if !self.is_at_number() && !end.is_empty() {
            return self.named_groups(end);
        }
        let sign = self.take_while(1, |byte| byte == b'+' || byte == b'-');
        let Some(number) = self
            .number(10, usize::MAX)
            .filter(|_| self.eat(end))
            .map(|number| number as usize)
        else {
            return fail("a group's number is missing, or is not closed");
        };
        let group = match sign {
            "" => number,
            _ if number == 0 => return fail("a relative value of zero is not allowed"),
            "+" => self.groups.count.saturating_add(number),
            _ if number > self.groups.count => return fail("reference to non-existent subpattern"),
            _ => self.groups.count + 1 - number,
        };
        Ok(vec![self.existing_group(group)?])
    }

    /// The branches up to the closing parenthesis, which ends any change of modes.
    fn enclosed(&mut self, same_numbers: bool) -> Parsed<Vec<Node>> {
        let modes = self.modes;
        self.depth += 1;
        if self.depth > MOST_NESTING {
            return fail("parentheses are too deeply nested");
        }
        let branches = self.branches(same_numbers)?;
        (self.modes, self.depth) = (modes, self.depth - 1);
        if self.eat(")") {
            Ok(branches)
        } else {
            fail("missing closing parenthesis")
        }
    }

    /// A choice in parentheses is not one of the branches of a lookbehind, which may differ in length.
    fn plain_group(&mut self, same_numbers: bool) -> Parsed {
        Ok(Node::Sequence(vec![choice(self.enclosed(same_numbers)?)]))
    }

    fn capture(&mut self, name: Option<&str>) -> Parsed {
        self.groups.count += 1;
        let group = self.groups.count;
        if let Some(name) = name {
            let is_taken = self
                .groups
                .names
                .iter()
                .any(|(known, other)| known == name && *other != group);
            if is_taken && !self.modes.repeated_names {
                return fail("two named subpatterns have the same name (PCRE2_DUPNAMES not set)");
            }
            self.groups.names.push((name.into(), group));
        }
        Ok(Node::Capture(
            group,
            Box::new(choice(self.enclosed(false)?)),
        ))
    }

    fn assertion(&mut self) -> Parsed<Option<Node>> {
        let is_next = |(spellings, ..): &&([&str; 3], bool, bool)| {
            spellings.iter().any(|spelling| self.eat(spelling))
        };
        let Some(&(_, behind, negative)) = ASSERTIONS.iter().find(is_next) else {
            return Ok(None);
        };
        self.assertions += 1;
        let branches = self.enclosed(false)?;
        self.assertions -= 1;
        let varies = |branch: &Node| {
            let (least, most) = branch.width(self.utf8);
            most != Some(least)
                && branch
                    .find(&|part| matches!(part, Node::Reference { .. } | Node::Call(_)))
                    .is_none()
        };
        if behind && self.flavor == Flavor::GrepPerl && branches.iter().any(varies) {
            return fail("lookbehind assertion is not fixed length");
        }
        let test = (if behind { Node::Behind } else { Node::Ahead })(Box::new(choice(branches)));
        Ok(Some(if negative {
            Node::Not(Box::new(test))
        } else {
            test
        }))
    }

    /// Reads what follows `(?(`.
    fn condition(&mut self) -> Parsed {
        self.depth += 1;
        let is_definition = self.eat("DEFINE)");
        let test = match self.assertion()? {
            _ if is_definition => Node::fail(),
            Some(assertion) => assertion,
            None if self.eat("R)") => Node::InCall(None),
            None if self.eat("R&")
                || (matches!(self.rest, [b'R', b'0'..=b'9', ..]) && self.eat("R")) =>
            {
                Node::InCall(Some(self.groups_up_to(")")?[0]))
            }
            None if self.eat("VERSION") => return unsupported("(?(VERSION"),
            None => {
                let end = self.opening(&[("<", ">)"), ("'", "')")]).unwrap_or(")");
                Node::HasMatched(self.groups_up_to(end)?)
            }
        };
        self.depth -= 1;
        let mut branches = self.enclosed(false)?;
        if branches.len() > if is_definition { 1 } else { 2 } {
            return fail("conditional subpattern contains too many branches");
        }
        let chosen = branches.remove(0);
        Ok(Node::Condition(Box::new([
            test,
            chosen,
            branches.pop().unwrap_or(Node::EMPTY),
        ])))
    }

    fn verb(&mut self) -> Parsed {
        let name = self.take_while(usize::MAX, |byte| {
            byte.is_ascii_alphabetic() || byte == b'_'
        });
        Ok(Node::Verb(match name {
            "F" | "FAIL" if self.eat(")") => return Ok(Node::fail()),
            _ if self.assertions > 0 => return unsupported(&format!("(*{name}) in an assertion")),
            "COMMIT" if self.eat(")") => Verb::Commit,
            "PRUNE" if self.eat(")") => Verb::Prune,
            "SKIP" if self.eat(")") => Verb::Skip,
            _ => {
                return unsupported(&format!(
                    "(*{name}{})",
                    if self.eat(":") { ":..." } else { "" }
                ));
            }
        }))
    }

    /// Reads the letters of `(?i)` or `(?i:`, and returns the modes that they ask for.
    fn changed_modes(&mut self) -> Parsed<Modes> {
        let (mut modes, resets, mut on) = (self.modes, self.eat("^"), true);
        if resets {
            modes = Modes {
                repeated_names: modes.repeated_names,
                lazy: modes.lazy,
                ..Modes::default()
            };
        }
        while !matches!(self.rest, [b':' | b')', ..]) {
            match self.next() {
                Some('-') if on && !resets => on = false,
                Some('i') => modes.ignore_case = on,
                Some('m') => modes.multiline = on,
                Some('n') => modes.only_named_groups = on,
                Some('s') => modes.dot_all = on,
                Some('x') => modes.extended = u8::from(on) * (1 + u8::from(self.eat("x"))),
                Some('J') => modes.repeated_names = on,
                Some('U') => modes.lazy = on,
                Some('C') => return unsupported("a callout, (?C),"),
                Some(_) => return fail("unrecognized character after (? or (?-"),
                None => return fail("missing closing parenthesis"),
            }
        }
        Ok(modes)
    }

    /// Reads what follows `(`. `None` is a change of modes.
    pub(super) fn group(&mut self) -> Parsed<Option<Node>> {
        if let Some(assertion) = self.assertion()? {
            return Ok(Some(assertion));
        }
        let node = if self.eat("?>") || self.eat("*atomic:") {
            Node::Atomic(Box::new(self.plain_group(false)?))
        } else if matches!(self.rest, [b'*', next, ..] if *next != b')') && self.eat("*") {
            self.verb()?
        } else if !self.eat("?") {
            if self.modes.only_named_groups {
                self.plain_group(false)?
            } else {
                self.capture(None)?
            }
        } else if self.eat("|") {
            self.plain_group(true)?
        } else if let Some(end) = self.opening(&[("<", ">"), ("P<", ">"), ("'", "'")]) {
            let name = self.name(end)?;
            self.capture(Some(name))?
        } else if self.eat("P=") {
            self.named_groups(")")
                .map(|groups| self.reference(groups))?
        } else if self.eat("R)") {
            Node::Call(0)
        } else if self.eat("P>") || self.eat("&") || self.is_at_number() {
            Node::Call(self.groups_up_to(")")?[0])
        } else if self.eat("(") {
            self.condition()?
        } else {
            let (outer, modes) = (self.modes, self.changed_modes()?);
            self.modes = modes;
            if self.next() == Some(')') {
                return Ok(None);
            }
            let node = self.plain_group(false)?;
            self.modes = outer;
            node
        };
        Ok(Some(node))
    }
}
