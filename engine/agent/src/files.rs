//! Small operations on paths and on the text of files.

use tellin_os::{Os, Result};

/// Makes the folders that lead to `path`.
pub fn make_parents(os: &dyn Os, path: &[u8], mode: u32) -> Result<()> {
    for end in memchr::memchr_iter(b'/', path).filter(|&end| end > 0) {
        if let Err(error) = os.mkdir(&path[..end], mode)
            && os.stat(&path[..end]).is_err()
        {
            return Err(error);
        }
    }
    Ok(())
}

/// The folder that holds `path`, with a final slash; empty for a bare name.
pub fn folder_of(path: &[u8]) -> &[u8] {
    &path[..memchr::memrchr(b'/', path).map_or(0, |at| at + 1)]
}

/// Whether its lines end in a carriage return alone, as on the old Macintosh.
pub fn has_only_returns(text: &[u8]) -> bool {
    !text.contains(&b'\n') && text.contains(&b'\r')
}

pub fn count_lines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// The line that holds the byte at `offset`, without its newline.
pub fn line_around(text: &[u8], offset: usize) -> std::ops::Range<usize> {
    let start = memchr::memrchr(b'\n', &text[..offset]).map_or(0, |at| at + 1);
    start..memchr::memchr(b'\n', &text[offset..]).map_or(text.len(), |at| offset + at)
}

pub fn starts_character(byte: u8) -> bool {
    byte & 0xC0 != 0x80
}
