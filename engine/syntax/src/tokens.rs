//! Tells the pieces of a line apart, for colouring it while it is typed.

use crate::cursor::{Parser, Text};
use crate::printer::Printed;
use crate::tree::Part;
use crate::words::{Assignment, Subscripts};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Keyword,
    Command,
    Operator,
    /// A word with quotes, or one that is not finished.
    Quoted,
    Expansion,
    Comment,
    Plain,
}

/// Covers all of `text`, in order.
pub fn tokens(text: &[u8]) -> Vec<(Range<usize>, Token)> {
    // The parser drops these, which would shift every place after them.
    let text: Vec<u8> = text
        .iter()
        .map(|&byte| if byte == 0 { b' ' } else { byte })
        .collect();
    let (mut found, mut at, mut expects_command) = (Vec::new(), 0, true);
    while let Some(&first) = text.get(at) {
        let rest = &text[at..];
        let (length, token) = match first {
            b' ' | b'\t' => (1, Token::Plain),
            b'\\' if rest.starts_with(b"\\\n") => (2, Token::Plain),
            b'#' => (
                memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                Token::Comment,
            ),
            b'<' | b'>' => (1 + usize::from(rest.get(1) == Some(&b'&')), Token::Operator),
            b'\n' | b';' | b'&' | b'|' | b'(' | b')' => {
                expects_command = true;
                (1, Token::Operator)
            }
            _ => word(rest, &mut expects_command),
        };
        found.push((at..at + length, token));
        at += length;
    }
    found
}

fn word(text: &[u8], expects_command: &mut bool) -> (usize, Token) {
    let mut lines = Text(text);
    let mut parser = Parser::new(&mut lines, &Printed, 1);
    let Ok(word) = parser.word(Subscripts::None) else {
        return (text.len(), Token::Quoted);
    };
    let is_first = std::mem::take(expects_command);
    let token = match word.literal() {
        Some(name) if is_first && crate::is_keyword(name) => {
            *expects_command = !matches!(name, b"for" | b"case" | b"select" | b"[[" | b"function");
            Token::Keyword
        }
        _ if is_first && Assignment::is_one(&word) => {
            *expects_command = true;
            Token::Plain
        }
        Some(_) if is_first => Token::Command,
        Some(_) => Token::Plain,
        None if word
            .parts()
            .iter()
            .any(|part| matches!(part, Part::Quoted(_) | Part::DoubleQuoted(_))) =>
        {
            Token::Quoted
        }
        None => Token::Expansion,
    };
    let length = parser.at.max(1);
    // Continued lines were joined, so the word took more of the text than of the buffer.
    let joined = parser.next_line() > 2 && !text.starts_with(&parser.buffer[..parser.at]);
    (
        if joined {
            memchr::memmem::find(text, b"\\\n").unwrap_or(length).max(1)
        } else {
            length
        },
        token,
    )
}

#[test]
fn each_piece_has_its_kind() {
    let text = "if x=1 ls -l \"a b\" $v; then # hi\necho 'open";
    let shown: Vec<_> = tokens(text.as_bytes())
        .into_iter()
        .filter(|token| token.1 != Token::Plain)
        .map(|(range, token)| (&text[range], token))
        .collect();
    use Token::*;
    let expected = [
        ("if", Keyword),
        ("ls", Command),
        ("\"a b\"", Quoted),
        ("$v", Expansion),
        (";", Operator),
        ("then", Keyword),
        ("# hi", Comment),
        ("\n", Operator),
        ("echo", Command),
        ("'open", Quoted),
    ];
    assert_eq!(shown, expected);
}
