//! `-printf`.

use super::parse::time_of;
use crate::support::mode::{describe, kind_letter};
use crate::support::path::{base_name, dir_name, trim_slashes};
use crate::support::prelude::*;
use crate::support::quote::c_escape;
use crate::support::walk::Entry;
use jiff::tz::TimeZone;
use tellin_text::printf::{Escape, Escapes, Spec, format_date, push_escape};

pub struct Subject<'a> {
    pub entry: &'a Entry,
    pub root: &'a [u8],
    pub zone: &'a TimeZone,
}

/// The last part of a name as it was given, with any slash after it.
pub fn last_part(path: &[u8]) -> &[u8] {
    &path[trim_slashes(path).len() - base_name(path).len()..]
}

impl Subject<'_> {
    /// A line of `-ls`.
    pub fn describe(&self, cx: &Context) -> Vec<u8> {
        const HALF_A_YEAR: i64 = 180 * 86400;
        let age = self
            .entry
            .metadata(&*cx.os)
            .map_or(0, |file| cx.os.now().seconds - file.modified.seconds);
        let when = if (-3600..=HALF_A_YEAR).contains(&age) {
            "%TR"
        } else {
            " %TY"
        };
        let mut line = self.format(
            cx,
            format!("%9i %6k %M %3n %-8u %-8g %8s %Tb %Te {when} ").as_bytes(),
        );
        line.extend(c_escape(&self.entry.path, " \"").bytes());
        if self.entry.kind == FileKind::Symlink {
            line.extend(format!(" -> {}", c_escape(&self.format(cx, b"%l"), " \"")).bytes());
        }
        [line, b"\n".into()].concat()
    }
    fn directive(&self, cx: &Context, letter: u8, rest: &mut &[u8]) -> Option<Vec<u8>> {
        let (path, file) = (&self.entry.path[..], || self.entry.metadata(&*cx.os).ok());
        let mut text = Vec::new();
        match letter {
            b'%' => text.push(b'%'),
            b'p' => text = path.into(),
            b'f' => text = last_part(path).into(),
            b'h' if dir_name(path) == b"/" => {}
            b'h' => text = dir_name(path).into(),
            b'H' => text = self.root.into(),
            b'P' => {
                text = path[self.root.len()..]
                    .strip_prefix(b"/")
                    .unwrap_or(&path[self.root.len()..])
                    .into()
            }
            b'F' => text = b"tmpfs".into(),
            b'l' if self.entry.followed => {}
            b'l' => text = cx.os.read_link(path).unwrap_or_default(),
            b'y' => text.push(kind_letter(self.entry.kind) as u8),
            b'Y' => text.push(match cx.os.stat(path) {
                Ok(target) => kind_letter(target.kind) as u8,
                Err(Errno::NotFound | Errno::NotDirectory) => b'N',
                Err(Errno::Loop) => b'L',
                Err(_) => b'?',
            }),
            b'm' => text = format!("{:o}", file()?.mode).into(),
            b'M' => text = describe(self.entry.kind, file()?.mode).into(),
            b'u' => text = cx.user_name(file()?.uid).into(),
            b'g' => text = cx.group_name(file()?.gid).into(),
            b'a' | b'c' | b't' => format_date(
                b"%a %b %e %T.%N0 %Y",
                time_of(&file()?, letter),
                self.zone,
                &mut text,
            ),
            b'A' | b'C' | b'T' => {
                let other = [b'%', *rest.split_off_first()?];
                let format: &[u8] = match other[1] {
                    b'@' => b"%s.%N0",
                    b'+' => b"%F+%T.%N0",
                    b'S' => b"%S.%N0",
                    b'T' | b'X' => b"%T.%N0",
                    _ => &other,
                };
                format_date(format, time_of(&file()?, letter), self.zone, &mut text);
            }
            _ => {
                let file = file()?;
                let numbers = [
                    self.entry.depth as u64,
                    file.size,
                    file.blocks,
                    file.blocks.div_ceil(2),
                    file.links,
                    file.inode,
                    file.device,
                    file.uid.into(),
                    file.gid.into(),
                ];
                push_number(
                    &mut text,
                    numbers[b"dsbkniDUG".iter().position(|&known| known == letter)?],
                    0,
                );
            }
        }
        Some(text)
    }

    pub fn format(&self, cx: &Context, mut rest: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        while let Some(&byte) = rest.split_off_first() {
            if byte == b'\\' {
                let Escape::Read(length) = push_escape(rest, Escapes::Argument, &mut out) else {
                    break;
                };
                rest = &rest[length..];
                continue;
            } else if byte == b'%' {
                let length = rest
                    .iter()
                    .take_while(|byte| b"-+ #.0123456789".contains(byte))
                    .count();
                let (spec, mut after) = (Spec::parse(&rest[..length], || 0).0, &rest[length..]);
                if let Some(text) = after
                    .split_off_first()
                    .and_then(|&letter| self.directive(cx, letter, &mut after))
                {
                    match (rest[length], parse::<i64>(&text)) {
                        (b'm', _) => spec.integer(
                            b'o',
                            i64::from_str_radix(&show(&text), 8).unwrap_or(0),
                            &mut out,
                        ),
                        (b'd', Some(depth)) => spec.integer(b'd', depth, &mut out),
                        _ => spec.string(&text, &mut out),
                    }
                    rest = after;
                    continue;
                }
            }
            out.push(byte);
        }
        out
    }
}
