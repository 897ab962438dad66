//! The output that a caller has yet to be given, as far as `until` needs it.

use crate::Stream;
use crate::view::plain_text;
use tellin_text::regex::{Flavor, Regex, RegexOptions};

/// How much of each stream is still looked at by a wait that begins after it was written.
const KEPT: usize = 1 << 20;
/// A match may begin this far before the piece that completes it.
const LONGEST_MATCH: usize = 4096;

pub fn compile(until: Option<&str>) -> Result<Option<Regex>, String> {
    let options = RegexOptions {
        multiline: true,
        ..RegexOptions::new(Flavor::Rust)
    };
    let compile = |pattern: &str| {
        Regex::new(pattern.as_bytes(), options)
            .map_err(|error| format!("\"until\" is not a valid regular expression: {error}"))
    };
    until.map(compile).transpose()
}

#[derive(Default)]
pub struct Recent([Vec<u8>; 2]);

fn has_match(pattern: &Regex, output: &[u8]) -> bool {
    !output.is_empty() && pattern.is_match(plain_text(output).as_bytes())
}

impl Recent {
    /// Returns whether `bytes` complete a match of `pattern`.
    pub fn push(&mut self, stream: Stream, bytes: &[u8], pattern: Option<&Regex>) -> bool {
        let kept = &mut self.0[stream as usize];
        if kept.len() > 2 * KEPT {
            kept.drain(..kept.len() - KEPT);
        }
        let earliest = kept.len().saturating_sub(LONGEST_MATCH);
        kept.extend_from_slice(bytes);
        pattern.is_some_and(|pattern| {
            // `^` must not match where the search happens to begin.
            let further = earliest.saturating_sub(LONGEST_MATCH);
            let line_start = memchr::memrchr(b'\n', &kept[further..earliest])
                .map_or(further, |newline| further + newline + 1);
            has_match(pattern, &kept[line_start..])
        })
    }

    pub fn has_match(&self, pattern: &Regex) -> bool {
        self.0.iter().any(|kept| has_match(pattern, kept))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_may_span_pieces_and_colours_but_not_streams() {
        let pattern = compile(Some("^ready on \\d+$")).unwrap();
        let mut recent = Recent::default();
        let mut push = |stream, text: &str| recent.push(stream, text.as_bytes(), pattern.as_ref());
        assert!(!push(Stream::Stdout, &"not ready on 1\n".repeat(1000)));
        assert!(!push(Stream::Stdout, "\x1b[32mready\x1b[0m o"));
        assert!(!push(Stream::Stderr, "n 80\n"));
        assert!(push(Stream::Stdout, "n 80\r\n"));
    }
}
