//! Compiles words, and works out what each can turn into.

use super::Compiler;
use crate::arithmetic;
use crate::arithmetic::HOLE;
use crate::code::{
    Argument, Arithmetic, Braced, Code, Framing, Op, Operation, PatternWord, Piece, Segment,
    Simple, Spliced, Word,
};
use crate::options::Opt;
use crate::separators::may_be_special_in_pattern;
use crate::sink::looks_like_pattern;
use crate::unknown::stand_in;
use crate::values::Str;
use bstr::ByteSlice;
use std::rc::Rc;
use tellin_syntax::braces::Braces;
use tellin_syntax::tree::Part;
use tellin_syntax::{Parser, Text, tree};
use tellin_text::bytes::find_near;

/// Where in a word a `~` is expanded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tildes {
    Nowhere,
    Leading,
    /// At the start, and after each colon.
    Assignment,
    /// After the first `=`, and after each colon.
    AfterEquals,
}

impl Compiler<'_> {
    pub fn word(&mut self, parts: &[Part], tildes: Tildes) -> Word {
        let mut segments = Vec::with_capacity(parts.len());
        self.segments_into(&mut segments, parts, false, tildes);
        finish(segments)
    }

    /// A word in which nothing is split or matched against file names.
    pub fn quoted_word(&mut self, parts: &[Part]) -> Word {
        let mut segments = Vec::with_capacity(parts.len());
        self.segments_into(&mut segments, parts, true, Tildes::Nowhere);
        finish(segments)
    }

    pub(super) fn pattern<T>(&mut self, parts: &[Part]) -> PatternWord<T> {
        let word = self.word(parts, Tildes::Leading);
        let is_constant = word
            .segments
            .iter()
            .all(|segment| matches!(segment.piece, Piece::Text(_)));
        let is_verbatim = !is_constant && word.segments.iter().all(|segment| segment.quoted);
        PatternWord {
            framing: framing(&word.segments),
            word,
            is_constant,
            is_verbatim,
            last: None.into(),
        }
    }

    pub(super) fn arithmetic(&mut self, parts: &[Part]) -> Arithmetic {
        let word = self.quoted_word(parts);
        let (mut text, mut holes) = (Str::EMPTY, 0);
        for segment in &word.segments {
            if let Piece::Text(literal) = &segment.piece {
                text.push(literal);
            } else {
                text.push(&[HOLE]);
                holes += 1;
            }
        }
        self.code.needs_process |= text.windows(7).any(|name| name == b"BASHPID");
        let expression = arithmetic::parse(&text, self.shell.symbols()).ok();
        Arithmetic {
            spliced: expression.is_none().then(|| self.spliced(&text)).flatten(),
            expression,
            word,
            text,
            holes,
        }
    }

    /// Only for an expression that assigns nothing. Beside a name, `++` and `--` would.
    fn spliced(&self, text: &[u8]) -> Option<Box<Spliced>> {
        if text.contains_str("++") || text.contains_str("--") || text.contains(&b'[') {
            return None;
        }
        let is_in_operand = |&byte: &u8| byte == HOLE || arithmetic::is_in_operand(byte);
        let (mut outline, mut operands, mut start) = (Vec::new(), Vec::new(), 0);
        for run in text.chunk_by(|left, right| is_in_operand(left) == is_in_operand(right)) {
            if run.contains(&HOLE) {
                outline.push(HOLE);
                operands.push(start..start + run.len());
            } else {
                outline.extend_from_slice(run);
            }
            start += run.len();
        }
        let expression = arithmetic::parse(&outline, self.shell.symbols()).ok()?;
        (!expression.assigns).then(|| {
            Box::new(Spliced {
                expression,
                operands: operands.into(),
            })
        })
    }

    /// Single quotes and backslashes quote a key, but in an index they stay, and are a fault.
    pub(super) fn subscript(&mut self, parts: &[Part]) -> Arithmetic {
        let subscript = self.arithmetic(parts);
        if !parts.iter().any(|part| matches!(part, Part::Quoted(_))) {
            return subscript;
        }
        let with_quotes = |part: &Part| match part {
            Part::Quoted(text) => Part::Literal([b"'", &text[..], b"'"].concat().into()),
            other => other.clone(),
        };
        let shown = parts
            .iter()
            .filter(|part| matches!(part, Part::Quoted(_) | Part::Literal(_)))
            .map(with_quotes);
        Arithmetic {
            text: self.arithmetic(&shown.collect::<Vec<_>>()).text,
            expression: None,
            spliced: None,
            ..subscript
        }
    }

    /// `name[$key]` as an operand of `unset` or `-v`, whose key is expanded only once.
    pub(super) fn element_reference(&mut self, word: &tree::Word) -> Option<Word> {
        let [Part::Literal(first), middle @ .., Part::Literal(last)] = word.parts() else {
            return None;
        };
        let (opening, key_start) = first.split_at_checked(tellin_syntax::name_length(first) + 1)?;
        let key_end = last
            .strip_suffix(b"]")
            .filter(|_| matches!(opening, [_, .., b'[']))?;
        if self.shell.options().has(Opt::ASSOC_EXPAND_ONCE)
            || Braces::of(word, self.shell).is_some()
        {
            return None;
        }
        let key = [
            &[Part::Literal(key_start.into())],
            middle,
            &[Part::Literal(key_end.into())],
        ]
        .concat();
        let mut segments = Vec::new();
        for piece in [
            Piece::Text(opening.into()),
            Piece::Subscript(self.quoted_word(&key)),
            Piece::Text("]".into()),
        ] {
            push(&mut segments, piece, true);
        }
        Some(finish(segments))
    }

    pub fn argument(&mut self, word: &tree::Word) -> Argument {
        if let [Part::Literal(text)] = word.parts()
            && !text
                .iter()
                .any(|byte| matches!(byte, b'{' | b'~' | b'*' | b'?' | b']' | b'('))
        {
            return Argument::Constant(text.clone());
        }
        let Some(braces) = Braces::of(word, self.shell) else {
            return self.unbraced(word);
        };
        let plain = self.word(word.parts(), Tildes::Leading);
        Argument::Braced(Box::new(Braced {
            plain,
            braces: braces.ok(),
            expanded: Default::default(),
        }))
    }

    fn unbraced(&mut self, word: &tree::Word) -> Argument {
        if let [Part::Literal(text)] = word.parts()
            && is_inert(text)
        {
            return Argument::Constant(text.clone());
        }
        let assigns = tellin_syntax::Assignment::is_one(word);
        classify(self.word(
            word.parts(),
            if assigns {
                Tildes::AfterEquals
            } else {
                Tildes::Leading
            },
        ))
    }

    /// Compiles each word that `braces` stands for.
    pub fn expand_braces(&mut self, braces: &Braces) -> Box<[Argument]> {
        let mut arguments = Vec::new();
        braces.expand(&mut |source| {
            if !source.is_empty() && is_inert(source) && !has_quotes_or_expansions(source) {
                arguments.push(Argument::Constant(source.into()));
            } else {
                let parts = Parser::new(&mut Text(source), self.shell, self.line).word_parts();
                arguments.push(classify(self.word(&parts, Tildes::Leading)));
            }
        });
        arguments.into()
    }

    /// An argument of a builtin such as `declare`, where an assignment is neither split nor matched.
    pub(super) fn declared(&mut self, word: &tree::Word) -> Argument {
        if !tellin_syntax::Assignment::is_one(word) || Braces::of(word, self.shell).is_some() {
            return self.argument(word);
        }
        if matches!(word.parts().last(), Some(Part::Array(_)))
            && let Some(assignment) = self.assignment(word)
        {
            return Argument::Array(Rc::new(assignment));
        }
        classify(Word {
            is_single: true,
            ..self.word(word.parts(), Tildes::AfterEquals)
        })
    }

    pub(super) fn all_positionals(&mut self) -> Argument {
        Argument::Word(self.quoted_word(&[Part::Named("@".into())]))
    }

    fn segments_into(
        &mut self,
        segments: &mut Vec<Segment>,
        parts: &[Part],
        quoted: bool,
        tildes: Tildes,
    ) {
        for (index, part) in parts.iter().enumerate() {
            let piece = match part {
                Part::Literal(text) if text.is_empty() && !quoted => continue,
                Part::Literal(text) if quoted || find_near(b'~', text).is_none() => {
                    Piece::Text(text.clone())
                }
                Part::Literal(text) => {
                    push_with_tildes(segments, text, tildes, index == 0, index + 1 == parts.len());
                    continue;
                }
                Part::Quoted(text) => {
                    push(segments, Piece::Text(text.clone()), true);
                    continue;
                }
                Part::DoubleQuoted(inner) if inner.is_empty() => {
                    push(segments, Piece::Text(Str::EMPTY), true);
                    continue;
                }
                Part::DoubleQuoted(inner) => {
                    let start = segments.len();
                    self.segments_into(segments, inner, true, Tildes::Nowhere);
                    if segments[start..].iter().any(Segment::gives_list) {
                        segments[start..]
                            .iter_mut()
                            .for_each(|segment| segment.may_vanish = !segment.gives_list());
                    }
                    continue;
                }
                Part::Array(elements) => {
                    for (index, element) in elements.iter().enumerate() {
                        push(
                            segments,
                            Piece::Text(if index == 0 { "(" } else { " " }.into()),
                            true,
                        );
                        self.segments_into(segments, element.parts(), true, Tildes::Nowhere);
                    }
                    push(
                        segments,
                        Piece::Text(if elements.is_empty() { "()" } else { ")" }.into()),
                        true,
                    );
                    continue;
                }
                Part::Substitution(_) | Part::Backquoted(..) | Part::Process { .. }
                    if self.shell.previews() =>
                {
                    push(segments, Piece::Text(stand_in(part)), true);
                    continue;
                }
                Part::Named(name) => self.named(name),
                Part::Parameter(parameter) => self.parameter(parameter, quoted, tildes),
                Part::Arithmetic(parts) => Piece::Arithmetic(Box::new(self.arithmetic(parts))),
                Part::Substitution(list) => {
                    Piece::Substitution(self.apart(|inner| inner.list(list)))
                }
                Part::Backquoted(text, line) => Piece::Substitution(self.backquoted(text, *line)),
                Part::Process { writing, body } => {
                    self.code.needs_process = true;
                    Piece::Process {
                        writing: *writing,
                        body: self.apart(|inner| inner.list(body)),
                    }
                }
                Part::Invalid(message) => Piece::Invalid(message[..].into()),
            };
            push(segments, piece, quoted);
        }
    }

    /// Text that does not parse is left to `eval`, which runs what it can and reports the rest.
    fn backquoted(&self, text: &[u8], line: u32) -> Rc<Code> {
        let list = Parser::new(&mut Text(text), self.shell, line).whole_script();
        self.apart(|inner| match list {
            Ok(list) => inner.list(&list),
            Err(_) => {
                inner.emit(Op::Simple(Box::new(Simple::of_words(
                    [b"builtin", &b"eval"[..], b"--", text].map(Str::from),
                ))));
            }
        })
    }
}

fn framing(segments: &[Segment]) -> Option<Framing> {
    let mut framing = Framing::default();
    for (index, segment) in segments.iter().enumerate() {
        let Piece::Text(text) = &segment.piece else {
            if framing.expansion.replace(index).is_some() {
                return None;
            }
            continue;
        };
        let mut text = &text[..];
        if !segment.quoted {
            if let (0, [b'*', rest @ ..]) = (index, text) {
                (framing.star_before, text) = (true, rest);
            }
            if let (true, [rest @ .., b'*']) = (index + 1 == segments.len(), text) {
                (framing.star_after, text) = (true, rest);
            }
            if text.iter().copied().any(may_be_special_in_pattern) {
                return None;
            }
        }
        match framing.expansion {
            None => framing.head.push(text),
            Some(_) => framing.tail.push(text),
        }
    }
    Some(framing)
}

/// Whether unquoted text stands for itself.
fn is_inert(text: &[u8]) -> bool {
    find_near(b'~', text).is_none() && !looks_like_pattern(text)
}

/// A backquote at the very end, as `{Z..a}` gives, opens nothing.
fn has_quotes_or_expansions(text: &[u8]) -> bool {
    text.strip_suffix(b"`")
        .unwrap_or(text)
        .iter()
        .any(|byte| b"$`'\"\\".contains(byte))
}

fn classify(word: Word) -> Argument {
    if !word.is_single {
        return Argument::Word(word);
    }
    let mut whole = Str::EMPTY;
    for segment in &word.segments {
        match &segment.piece {
            Piece::Text(text) if whole.is_empty() => whole = text.clone(),
            Piece::Text(text) => whole.push(text),
            _ => return Argument::Word(word),
        }
    }
    Argument::Constant(whole)
}

fn push(segments: &mut Vec<Segment>, piece: Piece, quoted: bool) {
    if let (Piece::Text(more), Some(last)) = (&piece, segments.last_mut())
        && let Piece::Text(text) = &mut last.piece
        && last.quoted == quoted
    {
        return text.push(more);
    }
    let waits = match &piece {
        Piece::Substitution(_) | Piece::Process { .. } => true,
        Piece::Arithmetic(arithmetic) => arithmetic.word.waits,
        Piece::Subscript(key) => key.waits,
        Piece::Parameter(parameter) => {
            matches!(parameter.operation, Operation::Transform(b'P'))
                || parameter.words().any(|word| word.waits)
        }
        _ => false,
    };
    // What these give is never split.
    let quoted = quoted || matches!(piece, Piece::Tilde(_) | Piece::Process { .. });
    segments.push(Segment {
        piece,
        quoted,
        waits,
        may_vanish: false,
    });
}

fn push_with_tildes(
    segments: &mut Vec<Segment>,
    text: &[u8],
    tildes: Tildes,
    starts_word: bool,
    ends_word: bool,
) {
    let in_assignment = matches!(tildes, Tildes::Assignment | Tildes::AfterEquals);
    let mut done = 0;
    for at in memchr::memchr_iter(b'~', text) {
        let expands = match at.checked_sub(1).map(|before| text[before]) {
            None => starts_word && tildes != Tildes::Nowhere,
            Some(b':') => in_assignment,
            Some(b'=') => {
                tildes == Tildes::AfterEquals
                    && starts_word
                    && memchr::memchr(b'=', text) == Some(at - 1)
            }
            Some(_) => false,
        };
        if !expands || at < done {
            continue;
        }
        let end = memchr::memchr2(b'/', b':', &text[at..]).map(|length| at + length);
        if let Some(end) = end.or(ends_word.then_some(text.len())) {
            if done < at {
                push(segments, Piece::Text(text[done..at].into()), false);
            }
            push(segments, Piece::Tilde(text[at + 1..end].into()), false);
            done = end;
        }
    }
    if done < text.len() {
        push(segments, Piece::Text(text[done..].into()), false);
    }
}

fn finish(segments: Vec<Segment>) -> Word {
    let is_single = !segments.is_empty()
        && segments.iter().all(|segment| match &segment.piece {
            Piece::Text(text) if !segment.quoted => {
                !looks_like_pattern(text) && (segments.len() == 1 || !text.contains(&b'['))
            }
            _ => segment.quoted && !segment.gives_list(),
        });
    Word {
        waits: segments.iter().any(|segment| segment.waits),
        segments: segments.into(),
        is_single,
    }
}
