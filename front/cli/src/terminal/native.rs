//! Gives the native shell its editor, and puts the terminal right after a program that could not.

use super::editor::{Adviser, Editor, Question};
use std::cell::RefCell;
use std::time::Duration;
use tellin_agent::history::{CommandLog, Entry};
use tellin_native_os::TerminalSettings;
use tellin_os::{STDIN, finish_now};
use tellin_shell::{Completion, Hooks, Shell, Typed};

pub struct Terminal {
    editor: RefCell<Editor>,
    /// As the last program that ended in good order left them.
    settings: RefCell<Option<TerminalSettings>>,
    /// Called before a line is read, and after.
    on_turn: fn(),
}

impl Terminal {
    pub fn between_commands(on_turn: fn()) -> Self {
        Self {
            editor: RefCell::default(),
            settings: TerminalSettings::of(STDIN).into(),
            on_turn,
        }
    }
}

impl Default for Terminal {
    fn default() -> Self {
        Self::between_commands(|| {})
    }
}

impl Hooks for Terminal {
    fn read_line(&self, shell: &mut Shell, prompt: &[u8], continuation: &[u8]) -> Option<Typed> {
        (self.on_turn)();
        if shell.get(b"TERM").is_none_or(|name| name == *"dumb") {
            return None;
        }
        let bindings = finish_now(shell.key_bindings())?;
        let colour = shell.get(b"NO_COLOR").is_none_or(|value| value.is_empty());
        let history = &Vec::from_iter(shell.history().map(<[u8]>::to_vec));
        let typed = self.editor.borrow_mut().read(
            &Question {
                prompt,
                continuation,
                bindings: &bindings,
                colour,
                history,
            },
            shell,
        );
        (self.on_turn)();
        typed
    }

    /// Someone who has turned the history file off wants no log either.
    fn command_ended(&self, shell: &Shell, command: &[u8], cwd: &[u8], duration: Duration) {
        let keeps_history = shell
            .get(b"HISTFILE")
            .is_some_and(|path| !path.is_empty() && path != *"/dev/null");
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
                true => self
                    .settings
                    .borrow()
                    .iter()
                    .for_each(|settings| settings.apply(STDIN)),
                false => {
                    _ = TerminalSettings::of(STDIN)
                        .map(|settings| self.settings.replace(Some(settings)))
                }
            }
        }
    }
}

impl Adviser for Shell {
    fn complete(&mut self, line: &[u8]) -> Vec<Completion> {
        finish_now(Shell::complete(self, line)).unwrap_or_default()
    }

    fn is_complete(&mut self, text: &[u8]) -> bool {
        Shell::is_complete(self, text)
    }

    fn is_interrupted(&mut self) -> bool {
        Shell::is_interrupted(self)
    }

    fn expand_history(&mut self, line: &[u8]) -> Option<Vec<u8>> {
        Shell::expand_history(self, line)
    }

    fn run_bound(
        &mut self,
        command: &[u8],
        line: &[u8],
        cursor: usize,
    ) -> Option<(Vec<u8>, usize)> {
        finish_now(Shell::run_bound(self, command, line, cursor))?
            .map(|(line, cursor)| (line.to_vec(), cursor))
    }

    fn edit_elsewhere(&mut self, line: &[u8]) -> Option<Vec<u8>> {
        finish_now(Shell::edit_elsewhere(self, line))?
    }
}
