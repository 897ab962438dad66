//! What a line editor asks of the shell while it has the terminal.

use crate::Shell;
use crate::flow::Flow;
use crate::run::Reading;
use crate::values::{Str, decimal};
use bstr::ByteSlice;
use std::rc::Rc;
use tellin_os::Signal;

impl Shell {
    /// Whether a signal has come that ends the reading of a line.
    pub fn is_interrupted(&mut self) -> bool {
        self.check_patience().is_err()
            || matches!(
                self.traps.trapped_arrival(),
                Some(Signal::INT | Signal::HUP)
            )
    }

    /// Runs a command of `bind -x`, which may change the line and the cursor. `None` if it ran `exit`.
    pub async fn run_bound(
        &mut self,
        command: &[u8],
        line: &[u8],
        cursor: usize,
    ) -> Option<(Str, usize)> {
        let before = (self.last.status, self.last.argument.clone());
        self.export(b"READLINE_LINE", line);
        self.export(b"READLINE_POINT", cursor.to_string().as_bytes());
        let result = self.run_nested(command, Reading::FILE).await;
        self.drain().await;
        let [line, cursor] = [&b"READLINE_LINE"[..], b"READLINE_POINT"].map(|name| {
            let value = self.get(name).unwrap_or_default();
            self.unset(self.symbols.intern(name));
            value
        });
        if let Err(Flow::Exit(status)) = result {
            self.last.status = status;
            return None;
        }
        (self.last.status, self.last.argument) = before;
        Some((
            line,
            decimal(&cursor)
                .and_then(|cursor| cursor.try_into().ok())
                .unwrap_or(0),
        ))
    }

    /// What the user's editor makes of `line`. `None` if it fails.
    pub async fn edit_elsewhere(&mut self, line: &[u8]) -> Option<Vec<u8>> {
        let mut named = [&b"VISUAL"[..], b"EDITOR"]
            .into_iter()
            .filter_map(|name| self.get(name));
        let editor = named
            .find(|editor| !editor.trim_ascii().is_empty())
            .unwrap_or("vi".into());
        let edited = self.edit(&editor, line).await;
        self.drain().await;
        edited.ok()
    }

    /// `line` with its `!` references filled in, if it has any that can be.
    pub fn expand_history(&mut self, line: &[u8]) -> Option<Vec<u8>> {
        Some(Rc::make_mut(&mut self.history).expand(line).ok()??.text)
    }

    /// Whether a name can complete a word that has this start.
    pub(crate) fn completes(&self, name: &[u8], start: &[u8]) -> bool {
        let lower = |text: &[u8]| text.to_str_lossy().to_lowercase();
        let ignores_case = self
            .bindings
            .as_ref()
            .is_some_and(|bindings| bindings.is_on("completion-ignore-case"));
        name.starts_with(start) || (ignores_case && lower(name).starts_with(&lower(start)))
    }
}
