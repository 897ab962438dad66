//! Tries the hunks for one file on its text.

use super::locate::{Target, context};
use super::parse::FilePatch;
use super::{Patcher, opt, plural, rejects};
use crate::support::prelude::*;

/// What came of them.
#[derive(Default)]
pub struct Attempt {
    pub text: Vec<u8>,
    pub rejects: Vec<u8>,
    pub failed: usize,
    pub inexact: bool,
    pub skipped: bool,
}

impl Patcher<'_> {
    /// Deals with a diff that seems to go the wrong way. Returns whether to go on with it.
    pub(super) fn turn_round(&mut self, patch: &mut FilePatch, suspicion: &str) -> bool {
        let (args, out) = (self.args, &mut self.cx.out);
        let (question, action) = if patch.is_reversed {
            ("Ignore", "Ignoring")
        } else {
            ("Assume", "Assuming")
        };
        if args.has(opt::FORWARD) {
            writeln!(out, "{suspicion}  Skipping patch.");
        } else if args.has(opt::FORCE) {
            (!args.has(opt::QUIET)).then(|| writeln!(out, "{suspicion}  Applying it anyway."));
            return true;
        } else if args.has(opt::BATCH) {
            writeln!(out, "{suspicion}  {action} -R.");
            patch.reverse();
            return true;
        } else {
            writeln!(out, "{suspicion}  {question} -R? [n] \nApply anyway? [n] ");
            self.say("Skipping patch.".into());
        }
        false
    }

    /// Where a hunk goes, and with how much fuzz. The first may show that the whole diff is the wrong way round.
    async fn place(
        &mut self,
        patch: &mut FilePatch<'_>,
        index: usize,
        target: &Target<'_>,
        attempt: &mut Attempt,
    ) -> Option<(usize, usize)> {
        let os = self.cx.os.clone();
        let would_create =
            |patch: &FilePatch, start| patch.absent[0] && start == 0 && !target.lines.is_empty();
        let suspects = index == 0
            && !self.args.has(opt::FORCE)
            && patch.is_reversed == self.args.has(opt::REVERSE);
        for fuzz in 0..=context(&patch.hunks[index])
            .into_iter()
            .fold(0, usize::max)
            .min(self.fuzz)
        {
            if let Some(start) = target.locate(&*os, &patch.hunks[index], fuzz).await {
                return (!would_create(patch, start)).then_some((start, fuzz));
            } else if !suspects {
                continue;
            }
            let mut reversed = patch.hunks[0].clone();
            reversed.reverse();
            let Some(start) = target.locate(&*os, &reversed, fuzz).await else {
                continue;
            };
            let what = if patch.is_reversed {
                "Unreversed"
            } else {
                "Reversed (or previously applied)"
            };
            (attempt.skipped, attempt.inexact) = (
                !self.turn_round(patch, &format!("{what} patch detected!")),
                true,
            );
            return (!attempt.skipped && !would_create(patch, start)).then_some((start, fuzz));
        }
        None
    }

    pub(super) async fn attempt(
        &mut self,
        patch: &mut FilePatch<'_>,
        original: &[u8],
    ) -> Outcome<Attempt> {
        let (args, lines) = (
            self.args,
            original.split_inclusive(|&byte| byte == b'\n').collect(),
        );
        let mut target = Target {
            lines,
            done: 0,
            offset: 0,
            loose: args.has(opt::IGNORE_WHITESPACE),
        };
        let (mut attempt, mut growth) = (Attempt::default(), 0);
        for index in 0..patch.hunks.len() {
            let found = if attempt.skipped {
                None
            } else {
                self.place(patch, index, &target, &mut attempt).await
            };
            let (hunk, number) = (&patch.hunks[index], index + 1);
            let Some((start, fuzz)) = found else {
                let is_crlf = |line: &[u8]| line.ends_with(b"\r\n");
                let endings = hunk
                    .side(0)
                    .next()
                    .map(is_crlf)
                    .zip(target.lines.first().map(|line| is_crlf(line)));
                let why = if endings.is_some_and(|(ours, theirs)| ours != theirs) {
                    " (different line endings)"
                } else {
                    ""
                };
                let line = hunk.starts[0] as isize + growth + 1;
                if !attempt.skipped {
                    self.say(format!("Hunk #{number} FAILED at {line}{why}."));
                } else if self.is_verbose {
                    self.say(format!("Hunk #{number} ignored at {line}."));
                }
                rejects::push_hunk(hunk, growth, self.reject_format(hunk), &mut attempt.rejects);
                attempt.failed += 1;
                continue;
            };
            target.apply(hunk, start, args.value(opt::IFDEF), &mut attempt.text);
            let (offset, is_inexact) = (target.offset, fuzz > 0 || target.offset != 0);
            if is_inexact || self.is_verbose {
                let fuzz = if fuzz > 0 {
                    format!(" with fuzz {fuzz}")
                } else {
                    String::new()
                };
                let offset = if offset != 0 {
                    format!(" (offset {offset} line{})", plural(offset as usize))
                } else {
                    String::new()
                };
                self.say(format!(
                    "Hunk #{number} succeeded at {}{fuzz}{offset}.",
                    start as isize + growth + 1
                ));
            }
            attempt.inexact |= is_inexact;
            growth += hunk.side(1).count() as isize - hunk.side(0).count() as isize;
            self.cx.breathe().await?;
        }
        target.copy_to(usize::MAX, &mut attempt.text);
        Ok(attempt)
    }
}
