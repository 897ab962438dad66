//! Gives the native shell its editor, and puts the terminal right after a program that could not.

use super::editor::{Adviser, Editor, Preferences, Question};
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;
use tellin_agent::history::{CommandLog, Entry};
use tellin_native_os::TerminalSettings;
use tellin_os::{STDIN, finish_now};
use tellin_shell::{Completion, Hooks, Shell, Typed};

pub struct Terminal {
    editor: RefCell<Editor>,
    /// As the last program that ended in good order left them.
    settings: RefCell<Option<TerminalSettings>>,
}

impl Default for Terminal {
    fn default() -> Self {
        Self { editor: RefCell::default(), settings: TerminalSettings::of(STDIN).into() }
    }
}

impl Hooks for Terminal {
    fn read_line(&self, shell: &mut Shell, prompt: &[u8], continuation: &[u8]) -> Option<Typed> {
        if shell.get(b"TERM").is_none_or(|name| name == *"dumb") {
            return None;
        }
        let preferences = Preferences {
            vi: shell.edits_like_vi(),
            colour: shell.get(b"NO_COLOR").is_none_or(|value| value.is_empty()),
        };
        let history = shell.history().map(|line| String::from_utf8_lossy(line).into()).collect();
        // Completion runs the user's functions, and what they define must stay.
        let lent = Rc::new(RefCell::new(shell.clone()));
        let typed =
            self.editor.borrow_mut().read(Question { prompt, continuation, preferences, history }, lent.clone());
        std::mem::swap(shell, &mut lent.borrow_mut());
        typed
    }

    /// Someone who has turned the history file off wants no log either.
    fn command_ended(&self, shell: &Shell, command: &[u8], cwd: &[u8], duration: Duration) {
        let keeps_history = shell.get(b"HISTFILE").is_some_and(|path| !path.is_empty() && path != *"/dev/null");
        if let Some(home) = shell.get(b"HOME").filter(|_| keeps_history) {
            // A log that cannot be written must not get in the way.
            let _ = CommandLog::new(shell.os().clone(), &home, "tellin").append(&Entry {
                status: shell.status(),
                duration,
                cwd,
                command,
            });
        }
    }

    fn terminal_returned(&self, abruptly: bool) {
        // A completion's programs run while the editor has the terminal in its own mode.
        if self.editor.try_borrow_mut().is_ok() {
            match abruptly {
                true => self.settings.borrow().iter().for_each(|settings| settings.apply(STDIN)),
                false => _ = TerminalSettings::of(STDIN).map(|settings| self.settings.replace(Some(settings))),
            }
        }
    }
}

impl Adviser for RefCell<Shell> {
    fn complete(&self, line: &[u8]) -> Vec<Completion> {
        finish_now(self.borrow_mut().complete(line)).unwrap_or_default()
    }

    fn is_complete(&self, text: &[u8]) -> bool {
        self.borrow().is_complete(text)
    }
}
