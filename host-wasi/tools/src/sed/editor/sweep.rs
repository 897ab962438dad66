//! The fast path for scripts that only substitute, on every line: lines go from the input to the output without a cycle.

use super::{Editor, FUEL, Settings};
use crate::sed::script::{Action, Command, Script};
use crate::sed::substitute::Substitution;
use tellin_text::bytes::{append, line_spans};
use tellin_text::regex::Regex;

/// One `s` command, with its pattern.
pub(super) type Step<'a> = (&'a Substitution, &'a Regex);

fn step(command: &Command) -> Option<Step<'_>> {
    let Action::Substitute(s) = &command.action else {
        return None;
    };
    let does_more = s.print || s.execute || s.write.is_some();
    let is_plain = command.first.is_none() && !command.negated && !does_more;
    Some((s, s.search.as_deref().filter(|_| is_plain)?))
}

/// Empty if the script does anything else.
pub(super) fn steps(script: &Script, settings: Settings) -> Vec<Step<'_>> {
    let steps: Option<_> = script.commands.iter().map(step).collect();
    steps
        .filter(|_| !settings.quiet && !settings.unbuffered)
        .unwrap_or_default()
}

impl Editor<'_> {
    /// Edits and prints up to `most` of the buffered lines. Call it between two cycles.
    pub(super) fn sweep(&mut self, most: usize) {
        if most == 0 || self.owes_newline {
            return;
        }
        let (Some(((last, last_regex), earlier)), Some(reader)) =
            (self.steps.split_last(), &mut self.reader)
        else {
            return;
        };
        let (text, delimiter, utf8) = (reader.buffered(), self.settings.delimiter, self.cx.utf8);
        let (out, edited): (&mut Vec<u8>, _) = (&mut self.cx.out, &mut self.pattern.text);
        let mut used = 0;
        for span in line_spans(text, delimiter).take(most) {
            if span.end == text.len() || self.work > FUEL {
                break;
            }
            let (mut line, mut gave_up) = (&text[span.clone()], false);
            for (command, regex) in earlier {
                self.spare.clear();
                if command.apply(regex, line, &mut self.captures, utf8, &mut self.spare) {
                    std::mem::swap(edited, &mut self.spare);
                    line = edited;
                }
                gave_up |= regex.gave_up();
            }
            let start = out.len();
            if !last.apply(last_regex, line, &mut self.captures, utf8, out) {
                append(out, line);
            }
            if gave_up || last_regex.gave_up() {
                // The cycle reports it.
                out.truncate(start);
                break;
            }
            out.push(delimiter);
            self.work += (16 + (out.len() - start) / 16) * self.steps.len();
            (used, self.line) = (span.end + 1, self.line + 1);
        }
        edited.clear();
        reader.consume(used);
    }
}
