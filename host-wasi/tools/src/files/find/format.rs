//! `-printf`.

use super::parse::time_of;
use crate::support::mode::{describe, kind_letter};
use crate::support::path::{base_name, dir_name};
use crate::support::prelude::*;
use crate::support::walk::Entry;
use jiff::tz::TimeZone;
use tellin_text::printf::{Escape, Escapes, Spec, format_date, push_escape};

pub struct Subject<'a> {
    pub entry: &'a Entry,
    pub root: &'a [u8],
    pub zone: &'a TimeZone,
}

impl Subject<'_> {
    fn directive(&self, cx: &Context, letter: u8, rest: &mut &[u8]) -> Option<Vec<u8>> {
        let (path, file) = (&self.entry.path[..], || self.entry.metadata(&*cx.os).ok());
        let mut text = Vec::new();
        match letter {
            b'%' => text.push(b'%'),
            b'p' => text = path.into(),
            b'f' => text = base_name(path).into(),
            b'h' => text = dir_name(path).into(),
            b'H' => text = self.root.into(),
            b'P' => text = path[self.root.len()..].strip_prefix(b"/").unwrap_or(&path[self.root.len()..]).into(),
            b'l' => text = cx.os.read_link(path).unwrap_or_default(),
            b'y' => text.push(kind_letter(self.entry.kind) as u8),
            b'Y' => text.push(cx.os.stat(path).map_or(b'N', |target| kind_letter(target.kind) as u8)),
            b'm' => text = format!("{:o}", file()?.mode).into(),
            b'M' => text = describe(self.entry.kind, file()?.mode).into(),
            b'u' => text = cx.user_name(file()?.uid).into(),
            b'g' => text = cx.group_name(file()?.gid).into(),
            b'a' | b'c' | b't' => format_date(b"%a %b %e %T.%N0 %Y", time_of(&file()?, letter), self.zone, &mut text),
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
                push_number(&mut text, numbers[b"dsbkniDUG".iter().position(|&known| known == letter)?], 0);
            }
        }
        Some(text)
    }

    pub fn format(&self, cx: &Context, mut rest: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        while let Some(&byte) = rest.split_off_first() {
            if byte == b'\\' {
                let Escape::Read(length) = push_escape(rest, Escapes::Argument, &mut out) else { break };
                rest = &rest[length..];
                continue;
            } else if byte == b'%' {
                let length = rest.iter().take_while(|byte| b"-+ #.0123456789".contains(byte)).count();
                let (spec, mut after) = (Spec::parse(&rest[..length], || 0).0, &rest[length..]);
                if let Some(text) = after.split_off_first().and_then(|&letter| self.directive(cx, letter, &mut after)) {
                    spec.string(&text, &mut out);
                    rest = after;
                    continue;
                }
            }
            out.push(byte);
        }
        out
    }
}
