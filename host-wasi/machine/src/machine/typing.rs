//! What a terminal asks about a line that is being typed.

use super::Machine;
use crate::protocol::{Bytes, Completion};
use tellin_os::{Signal, finish_now};
use tellin_shell::Shell;

impl Machine {
    /// Asks a copy of the shell in a process of its own, since completion can run a script's functions.
    fn consult<T: Default>(&mut self, question: impl FnOnce(Shell) -> T) -> T {
        let pid = self.kernel().new_process();
        let answer = self
            .scheduler
            .os(pid)
            .map(|os| question(self.resting.sample(os)));
        self.kernel().signal(pid, Signal::KILL);
        answer.unwrap_or_default()
    }

    /// A candidate that is a whole word ends in a space. A completion function that would wait offers nothing.
    pub(super) fn complete(&mut self, line: &[u8], directory: Option<Bytes>) -> Completion {
        let found = self.consult(|mut shell| {
            let entered = directory.map_or(Ok(()), |path| shell.os().chdir(&path));
            entered
                .ok()
                .and_then(|()| finish_now(shell.complete(line)))
                .unwrap_or_default()
        });
        let start = found
            .iter()
            .map(|one| one.start)
            .min()
            .unwrap_or(line.len());
        let candidate = |one: &tellin_shell::Completion| {
            [
                &line[start..one.start],
                &one.text,
                if one.is_whole { b" " } else { b"" },
            ]
            .concat()
            .into()
        };
        Completion {
            word: line[start..].to_vec().into(),
            candidates: found.iter().map(candidate).collect(),
        }
    }

    pub(super) fn is_unfinished(&mut self, script: &[u8]) -> bool {
        self.consult(|shell| !shell.is_complete(script))
    }
}
