//! The input is a byte of options, a pattern, a NUL, and text. The ways of matching must agree.

#![no_main]

use bstr::ByteSlice;
use tellin_text::pattern::{Extent, Pattern, PatternOptions};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&flags, rest)) = input.split_first() else {
        return;
    };
    let (source, text) = rest.split_once_str("\0").unwrap_or((rest, b"abc"));
    let options = PatternOptions {
        extended: flags & 1 != 0,
        ignore_case: flags & 2 != 0,
        bytes: flags & 4 != 0,
    };
    let pattern = Pattern::new(source, options);
    let (prefix, suffix, found) = (
        pattern.prefix(text, Extent::Longest),
        pattern.suffix(text, Extent::Longest),
        pattern.find(text),
    );
    if pattern.matches(text) {
        assert_eq!(
            (prefix, suffix, found),
            (Some(text.len()), Some(0), Some((0, text.len())))
        );
    }
    assert!(pattern.prefix(text, Extent::Shortest) <= prefix);
});
