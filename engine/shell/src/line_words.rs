//! The words of a typed line, as completion and history expansion see them.

use std::ops::Range;

/// The places of the words in a line that may be unfinished. A run of `breaks` or of operators is a word of its own.
pub fn split_words(line: &[u8], breaks: &[u8]) -> Vec<Range<usize>> {
    let is_break = |byte: u8| {
        b";&|()<>`\n".contains(&byte) || (breaks.contains(&byte) && !b" \t'\"".contains(&byte))
    };
    let (mut words, mut at) = (Vec::new(), 0);
    while at < line.len() {
        let (start, mut quote) = (at, None);
        if is_break(line[at]) {
            at += line[at..]
                .iter()
                .take_while(|&&byte| is_break(byte))
                .count();
        }
        while let Some(&byte) = line.get(at).filter(|&&byte| {
            !is_break(line[start])
                && (quote.is_some() || !(is_break(byte) || b" \t".contains(&byte)))
        }) {
            match byte {
                b'\\' if quote != Some(b'\'') => at += 1,
                b'\'' | b'"' if quote.is_none_or(|open| open == byte) => {
                    quote = quote.xor(Some(byte))
                }
                _ => {}
            }
            at = (at + 1).min(line.len());
        }
        words.extend((at > start).then_some(start..at));
        at = at.max(start + 1);
    }
    words
}
