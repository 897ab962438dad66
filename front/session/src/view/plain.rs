//! Output as text for a model: no escapes, and only the last state of a line that is redrawn.

use super::decoder::Decoder;
use avt::Parser;
use avt::ansi::{ElScope, Function};

/// A line that has grown past this is shown, and can no longer be redrawn.
const LONGEST_HELD: usize = 64 << 10;
/// Output is not text if more than one byte in this many has no place in text.
const BINARY_SHARE: u64 = 10;
const FIRST_CONTROL_PICTURE: u32 = 0x2400;

#[derive(Default)]
pub struct Plain {
    decoder: Decoder,
    parser: Parser,
    /// Whether the parser has had input since its line began, and so may be inside an escape.
    is_parsing: bool,
    line: String,
    /// A carriage return has come, so further text starts the line again.
    has_returned: bool,
    /// Both since the last flush.
    bytes: u64,
    odd_bytes: u64,
}

pub fn plain_text(bytes: &[u8]) -> String {
    let (mut plain, mut text) = (Plain::default(), Vec::new());
    let mut keep = |piece: &[u8]| text.extend_from_slice(piece);
    plain.push(bytes, &mut keep);
    plain.flush(true, &mut keep);
    tellin_agent::reply::text(text)
}

/// A control character that a terminal would do nothing for.
fn is_idle_control(character: char) -> bool {
    matches!(character, '\0'..='\x06' | '\x10'..='\x1a' | '\x1c'..='\x1f')
}

/// Such as `␀`. Dropping a separator would join the words around it.
fn picture(character: char) -> char {
    char::from_u32(FIRST_CONTROL_PICTURE + u32::from(character))
        .filter(|_| is_idle_control(character))
        .unwrap_or(character)
}

fn has_controls(text: &str) -> bool {
    // Without an early return, this is compiled to vector instructions.
    let is_control = |byte: u8| byte < b' ' && byte != b'\n' && byte != b'\t';
    text.bytes().fold(false, |any, byte| any | is_control(byte))
}

impl Plain {
    pub fn push(&mut self, bytes: &[u8], show: &mut dyn FnMut(&[u8])) {
        let text = self.decoder.decode(bytes);
        self.bytes += bytes.len() as u64;
        if !text.is_ascii() {
            self.odd_bytes += text.matches(char::REPLACEMENT_CHARACTER).count() as u64;
        }
        let mut finished = String::new();
        if self.is_parsing || has_controls(&text) {
            for line in text.split_inclusive('\n') {
                self.interpret(line, &mut finished);
            }
            show(finished.as_bytes());
        } else if let Some((lines, rest)) = text.rfind('\n').map(|end| text.split_at(end + 1)) {
            show(std::mem::replace(&mut self.line, rest.into()).as_bytes());
            show(lines.as_bytes());
        } else {
            self.line.push_str(&text);
        }
        if self.line.len() > LONGEST_HELD {
            show(std::mem::take(&mut self.line).as_bytes());
        }
    }

    /// Takes a line, or a part of one.
    fn interpret(&mut self, text: &str, finished: &mut String) {
        let body = text.strip_suffix('\n').unwrap_or(text);
        self.odd_bytes += body.matches(is_idle_control).count() as u64;
        let visible: String = body.chars().map(picture).collect();
        for function in self.parser.feed(&visible) {
            let addition = match &function {
                Function::Print(text) => text,
                Function::Ht => "\t",
                Function::Lf | Function::Nel => "\n",
                Function::Cr | Function::Cha(0 | 1) => {
                    self.has_returned = true;
                    continue;
                }
                Function::El(scope) if self.has_returned || *scope != ElScope::ToRight => {
                    self.line.clear();
                    continue;
                }
                Function::Bs => {
                    self.line.pop();
                    continue;
                }
                _ => continue,
            };
            if std::mem::take(&mut self.has_returned) {
                self.line.clear();
            }
            self.line.push_str(addition);
        }
        self.is_parsing = body.len() == text.len();
        if !self.is_parsing {
            // An escape that is never closed costs one line, and not all that follows.
            (self.parser, self.has_returned) = (Parser::new(), false);
            finished.extend([&std::mem::take(&mut self.line), "\n"]);
        }
    }

    /// Returns the size of what came since the last flush, if that was not text.
    pub fn flush(&mut self, is_last: bool, show: &mut dyn FnMut(&[u8])) -> Option<u64> {
        if is_last {
            self.line.push_str(&self.decoder.finish());
        }
        show(std::mem::take(&mut self.line).as_bytes());
        let (bytes, odd_bytes) = (self.bytes, self.odd_bytes);
        (self.bytes, self.odd_bytes) = (0, 0);
        // One is allowed, so that a single word of Latin-1 is still text.
        (odd_bytes > 1 + bytes / BINARY_SHARE).then_some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_pieces(bytes: &[u8], size: usize) -> (String, Option<u64>) {
        let (mut plain, mut text) = (Plain::default(), Vec::new());
        let mut keep = |piece: &[u8]| text.extend_from_slice(piece);
        for piece in bytes.chunks(size) {
            plain.push(piece, &mut keep);
        }
        let binary = plain.flush(true, &mut keep);
        (String::from_utf8(text).unwrap(), binary)
    }

    #[test]
    fn the_text_is_the_same_however_the_output_is_split() {
        for (written, seen) in [
            ("plain\n\tlinés\nend", "plain\n\tlinés\nend"),
            ("\x1b[1;31merror\x1b[0m: x\r\n", "error: x\n"),
            ("10%\r50%\r100%\ndone\r", "100%\ndone"),
            (
                "spin\r\x1b[K\x1b]8;;http://a\x1b\\link\x1b]8;;\x07\n",
                "link\n",
            ),
            ("a\x1b]never closed\nnext\n", "a\nnext\n"),
            (
                "b\x08bold\x07 one name\0another\n",
                "bold one name␀another\n",
            ),
        ] {
            for size in [1, 2, 3, 7, 1000] {
                assert_eq!(in_pieces(written.as_bytes(), size), (seen.into(), None));
            }
        }
    }

    #[test]
    fn binary_output_is_told_from_text_in_another_encoding() {
        let every_byte = Vec::from_iter(0..=255);
        assert_eq!(in_pieces(&every_byte, 50).1, Some(256));
        assert_eq!(in_pieces(&[0; 99], 50).1, Some(99));
        assert_eq!(in_pieces(b"caf\xe9\n", 50), ("caf\u{fffd}\n".into(), None));
    }
}
