//! The input is a file, a NUL, and blocks. A file with CRLF must get the same edits as the one with LF.

#![no_main]
#![allow(
    dead_code,
    reason = "the private modules of the agent crate are included whole"
)]

#[path = "../../engine/agent/src/edit/blocks.rs"]
mod blocks;
#[path = "../../engine/agent/src/files.rs"]
mod files;
#[path = "../../engine/agent/src/edit/matching.rs"]
mod matching;

use bstr::ByteSlice;
use matching::{Change, Scope};

fn edit(change: &Change, text: &[u8], scope: Scope) -> Option<Vec<u8>> {
    let edits = change.locate(text, scope).ok()?;
    edits.preview(b"file", &mut Vec::new());
    Some(edits.apply())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (text, blocks) = input.split_once_str("\0").unwrap_or((input, input));
    for change in blocks::parse(blocks).unwrap_or_default() {
        for scope in [Scope::Only, Scope::All, Scope::Lines(&[1, 3].into())] {
            let edited = edit(&change, text, scope);
            if !input.contains(&b'\r') && text.contains(&b'\n') {
                let on_windows = edit(&change, &text.replace("\n", "\r\n"), scope);
                assert_eq!(
                    on_windows,
                    edited.map(|edited| edited.replace("\n", "\r\n"))
                );
            }
        }
    }
});
