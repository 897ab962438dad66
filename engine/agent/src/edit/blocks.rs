//! The blocks that `replace FILE` reads.

use super::matching::Change;
use tellin_text::encoding::without_byte_order_mark;

const START: &str = "<<<<<<< old";
const MIDDLE: &str = "=======";
const END: &str = ">>>>>>> new";
/// Many models have learnt these markers instead.
const OTHER_START: &str = "<<<<<<< SEARCH";
const OTHER_END: &str = ">>>>>>> REPLACE";

pub fn parse(input: &[u8]) -> Result<Vec<Change>, String> {
    let is = |line: &[u8], marker: &str| line.trim_ascii_end() == marker.as_bytes();
    let mut lines = (1..).zip(without_byte_order_mark(input).split(|&byte| byte == b'\n'));
    let mut changes = Vec::new();
    while let Some((number, first)) = lines.find(|(_, line)| !line.trim_ascii().is_empty()) {
        let Some((start, last)) = [(START, END), (OTHER_START, OTHER_END)]
            .into_iter()
            .find(|pair| is(first, pair.0))
        else {
            return Err(format!("line {number} of the input: expected '{START}'"));
        };
        let mut section = |end: &str| {
            let mut section = Vec::new();
            loop {
                match lines.next() {
                    Some((_, line)) if is(line, end) => return Ok(section),
                    // A block that was saved on Windows means the same as one that was not.
                    Some((_, line)) if !is(line, start) && !is(line, last) => {
                        section.push(
                            line.strip_suffix(b"\r")
                                .filter(|_| first.ends_with(b"\r"))
                                .unwrap_or(line),
                        );
                    }
                    _ => {
                        return Err(format!(
                            "the block at line {number} of the input has no '{end}'"
                        ));
                    }
                }
            }
        };
        let (old, new) = (section(MIDDLE)?.join(&b'\n'), section(last)?);
        if old.is_empty() {
            return Err(format!(
                "the block at line {number} of the input has no old text"
            ));
        }
        changes.push(Change {
            old,
            removes_lines: new.is_empty(),
            new: new.join(&b'\n'),
            is_block: true,
        });
    }
    if changes.is_empty() {
        return Err(format!(
            "give OLD and NEW, or blocks on standard input: '{START}', '{MIDDLE}', '{END}'"
        ));
    }
    Ok(changes)
}
