//! What may be run as a script.

use bstr::ByteSlice;
use std::borrow::Cow;
use tellin_text::encoding::{looks_wide, without_byte_order_mark};

/// The longest script that is read.
pub const MAX_SCRIPT: usize = 64 << 20;

/// Drops a byte-order mark, and the carriage returns if every line ends in one. The error names an encoding that
/// cannot be run.
pub fn without_windows_marks(text: &[u8]) -> std::result::Result<Cow<'_, [u8]>, &'static str> {
    let text = without_byte_order_mark(text);
    if looks_wide(text) {
        return Err("cannot execute a script that is saved as UTF-16; save it as UTF-8");
    }
    if (text.starts_with(b"#") || text.ends_with(b"\r"))
        && text.contains(&b'\r')
        && !text.contains(&b'\n')
    {
        return Err("cannot execute a script whose lines end in CR alone; save it with LF");
    }
    let mut ends = memchr::memchr_iter(b'\n', text).peekable();
    let is_crlf = ends.peek().is_some() && ends.all(|at| text[..at].ends_with(b"\r"));
    Ok(if is_crlf {
        text.strip_suffix(b"\r")
            .unwrap_or(text)
            .replace("\r\n", "\n")
            .into()
    } else {
        text.into()
    })
}
