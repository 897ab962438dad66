//! Paths in the work tree: how they are checked and shown.

use crate::prelude::*;
use gix_glob::wildmatch::Mode;
use gix_validate::path::component;

/// `a` and `a/b`, for `a/b/c`.
pub fn folders_of(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    (0..path.len())
        .filter(|&at| path[at] == b'/')
        .map(|slash| &path[..slash])
}

pub fn base_name(path: &[u8]) -> &[u8] {
    path.rsplit_str("/").next().unwrap_or(path)
}

/// Whether a path from a tree, an index or a patch stays in the work tree and out of `.git`.
pub fn is_safe(path: &[u8]) -> bool {
    // A draft may be applied on a filesystem that has other spellings for `.git`.
    let options = component::Options {
        protect_windows: false,
        protect_hfs: true,
        protect_ntfs: true,
    };
    let is_plain = |name: &[u8]| {
        let could_be_special = matches!(
            name,
            [] | [b'.' | 128.., ..] | [b'g' | b'G', _, _, b'~', ..]
        );
        !could_be_special || component(name.into(), None, options).is_ok()
    };
    path.split(|&byte| byte == b'/').all(is_plain) && !path.contains(&0)
}

pub fn require_safe(path: &[u8]) -> Outcome {
    if !is_safe(path) {
        fatal!("invalid path '{}'", show(path));
    }
    Ok(())
}

/// Whether `text` fits a pattern in which `*` also takes slashes.
pub fn fits(pattern: &[u8], text: &[u8]) -> bool {
    gix_glob::wildmatch(pattern.into(), text.into(), Mode::empty())
}

/// In quotes with C's escapes, if it needs any.
pub fn quoted(path: &[u8], escapes_non_ascii: bool) -> Vec<u8> {
    let mut text = vec![b'"'];
    for &byte in path {
        match b"\x07\x08\t\n\x0b\x0c\r\"\\".find_byte(byte) {
            Some(index) => text.extend([b'\\', b"abtnvfr\"\\"[index]]),
            None if byte.is_ascii_control() || (byte > 127 && escapes_non_ascii) => {
                put!(text, format!("\\{byte:03o}"))
            }
            None => text.push(byte),
        }
    }
    if text.len() == path.len() + 1 {
        path.into()
    } else {
        joined!(text, "\"")
    }
}

/// Undoes [`quoted`] at the start of `text`, and gives what follows.
pub fn unquoted(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let quoted = Some(text).filter(|text| text.starts_with(b"\""))?;
    let (path, length) = gix_quote::ansi_c::undo(quoted.into()).ok()?;
    Some((path.to_vec(), &text[length..]))
}

impl Repository {
    /// What the user calls `path`. It keeps a final slash.
    pub fn path_from_top(&self, path: &[u8]) -> Outcome<Vec<u8>> {
        let whole = crate::repository::resolved(&joined!(self.top, self.prefix), path);
        let mut names = Vec::new();
        for name in whole.split_str("/") {
            match name {
                b"" | b"." => {}
                b".." => _ = names.pop(),
                _ => names.push(name),
            }
        }
        let mut plain = Vec::new();
        for name in names {
            put!(plain, "/", name);
            // The way to the work tree may lead through a link.
            let is_top = |real: Vec<u8>| joined!(real, "/") == self.top;
            if !self.top.starts_with(&plain)
                && !plain.starts_with(&self.top)
                && self.os.real_path(&plain).is_ok_and(is_top)
            {
                plain = self.top[..self.top.len() - 1].into();
            }
        }
        plain.push(b'/');
        let Some(inside) = plain.strip_prefix(&self.top[..]) else {
            fatal!(
                "{0}: '{0}' is outside repository at '{1}'",
                show(path),
                show(&self.top).trim_end_matches('/')
            )
        };
        let is_folder = matches!(base_name(path), b"" | b"." | b"..");
        Ok(inside
            .strip_suffix(b"/")
            .filter(|_| !is_folder)
            .unwrap_or(inside)
            .into())
    }

    /// A path as seen from the current folder.
    pub fn path_from_here(&self, path: &[u8]) -> Vec<u8> {
        let shared = self
            .prefix
            .rfind_iter("/")
            .map(|slash| slash + 1)
            .find(|&end| path.starts_with(&self.prefix[..end]));
        let shared = shared.unwrap_or(0);
        let relative = joined!(
            "../".repeat(self.prefix[shared..].find_iter("/").count()),
            path[shared..]
        );
        if relative.is_empty() {
            b"./".into()
        } else {
            relative
        }
    }

    pub fn quote(&self, path: &[u8]) -> Vec<u8> {
        quoted(path, self.config.flag("core.quotepath", true))
    }

    /// The path and a newline, or for `-z` the bare path and a NUL.
    pub fn put_path(&self, out: &mut Vec<u8>, path: &[u8], ends_with_nul: bool) {
        if ends_with_nul {
            put!(out, path, "\0")
        } else {
            put!(out, self.quote(path), "\n")
        }
    }
}
