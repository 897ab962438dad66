//! Chooses the file that a patch is for, and says why there is none or it cannot be patched.

use super::parse::FilePatch;
use super::{Patcher, opt, plural};
use crate::support::path::{base_name, stays_inside};
use crate::support::prelude::*;
use tellin_os::Access;

pub(super) fn stripped(mut name: &[u8], count: Option<usize>) -> Option<&[u8]> {
    let Some(count) = count else {
        return Some(base_name(name));
    };
    for _ in 0..count {
        name = &name[memchr::memchr(b'/', name)?..];
        name = &name[name.iter().take_while(|&&byte| byte == b'/').count()..];
    }
    Some(name)
}

impl<'a> Patcher<'a> {
    /// The file to read and the one to write.
    pub(super) fn choose_files(&mut self, patch: &FilePatch) -> Option<[Vec<u8>; 2]> {
        if let Some(path) = self.args.operands.first() {
            return Some([path.clone(), path.clone()]);
        }
        let mut names: Vec<&[u8]> = patch
            .names
            .iter()
            .flatten()
            .filter_map(|name| stripped(name, self.strip))
            .collect();
        for name in names.extract_if(.., |name| !stays_inside(&*self.cx.os, name)) {
            writeln!(
                self.cx.out,
                "Ignoring potentially dangerous file name {}",
                maybe_quote(name)
            );
        }
        if let (Some(_), [from, to]) = (patch.origin, &names[..])
            && self.cx.os.stat(from).is_ok()
        {
            return Some([from.to_vec(), to.to_vec()]);
        }
        let best = |name: &&&[u8]| {
            (
                name.iter().filter(|&&byte| byte == b'/').count(),
                name.len(),
            )
        };
        let mut existing = names.iter().filter(|name| self.cx.os.stat(name).is_ok());
        let existing = if self.args.has(opt::POSIX) {
            existing.next()
        } else {
            existing.min_by_key(best)
        };
        let may_be_missing = patch.is_empty(0) || patch.is_empty(1);
        existing
            .or(names
                .iter()
                .rev()
                .min_by_key(best)
                .filter(|_| may_be_missing))
            .map(|name| [name.to_vec(), name.to_vec()])
    }

    pub(super) fn give_up(&mut self, patch: &FilePatch, count: usize, how: &str, note: &str) {
        self.cx.status = 1;
        if count > 0 {
            writeln!(
                self.cx.out,
                "{count} out of {} hunk{} {how}{note}",
                patch.hunks.len(),
                plural(patch.hunks.len())
            );
        }
    }

    pub(super) fn show_preamble(&mut self, patch: &FilePatch) {
        let (rule, out) = ("-".repeat(26), &mut self.cx.out);
        if !patch.preamble.is_empty() {
            writeln!(out, "The text leading up to this was:\n{rule}");
            patch
                .preamble
                .iter()
                .for_each(|line| write!(out, "|{}", show(line)));
            writeln!(out, "{rule}");
        }
    }

    pub(super) fn report_no_file(&mut self, patch: &FilePatch) {
        let advice = if self.strip.is_some() {
            "used the wrong"
        } else {
            "should have used the"
        };
        self.say(format!(
            "can't find file to patch at input line {}\nPerhaps you {advice} -p or --strip option?",
            patch.line
        ));
        self.show_preamble(patch);
        let dialogue = if self.args.has_any(&[opt::BATCH, opt::FORCE]) {
            "No file to patch.  "
        } else {
            "File to patch: \nSkip this patch? [y] \n"
        };
        let is_hushed = self.args.has(opt::QUIET) && !self.args.has_any(&[opt::BATCH, opt::FORCE]);
        write!(
            self.cx.out,
            "{dialogue}{}",
            if is_hushed { "" } else { "Skipping patch.\n" }
        );
        self.give_up(patch, patch.hunks.len(), "ignored", "");
    }

    /// Why the file cannot be patched at all, if it cannot.
    pub(super) fn refusal(
        &mut self,
        patch: &FilePatch,
        path: &[u8],
        existing: Option<Metadata>,
    ) -> Option<String> {
        let name = self.quoted(path);
        let is_read_only = self.read_only != "ignore"
            && !self.args.has(opt::OUTPUT)
            && self.cx.os.access(path, Access::Write).is_err();
        match existing {
            _ if patch.is_binary => {
                Some(format!("File {name}: git binary diffs are not supported."))
            }
            _ if patch.modes.contains(&Some(0o120000)) => Some(self.cx.lacking(format!(
                "File {name}: diffs of symbolic links are not supported."
            ))),
            Some(file) if !file.is_file() => Some(format!(
                "File {name} is not a regular file -- refusing to patch"
            )),
            Some(_) if is_read_only && self.read_only == "fail" => {
                Some(format!("File {name} is read-only; refusing to patch"))
            }
            Some(_) if is_read_only => {
                writeln!(
                    self.cx.out,
                    "File {name} is read-only; trying to patch anyway"
                );
                None
            }
            _ => None,
        }
    }

    /// What speaks against the diff's direction, going by whether the file is there and has lines.
    pub(super) fn suspicion(
        &self,
        patch: &FilePatch,
        path: &[u8],
        existing: Option<Metadata>,
    ) -> Option<String> {
        let (verb, state) = match existing.map(|file| file.size) {
            Some(1..) if patch.absent[0] => ("create", "already exists"),
            Some(0) if patch.is_empty(1) && !patch.hunks.is_empty() => {
                ("empty out", "is already empty")
            }
            None if patch.is_empty(1) => ("delete", "does not exist"),
            _ => return None,
        };
        let when = if patch.is_reversed {
            ", when reversed,"
        } else {
            ""
        };
        Some(format!(
            "The next patch{when} would {verb} the file {},\nwhich {state}!",
            self.quoted(path)
        ))
    }
}
