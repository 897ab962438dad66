//! Expands words without running anything, for looking at a script before it runs.

use crate::Shell;
use crate::options::Opt;
use crate::state::{Fuel, Traps};
use crate::unknown::{UNKNOWN, unknown};
use crate::values::{Scalar, Str};
use crate::variables::ScopeKind;
use bstr::ByteSlice;
use std::rc::Rc;
use tellin_os::finish_now;
use tellin_syntax::tree::{Command, Word};

/// Builtins that only change the shell's own state.
const HARMLESS: [&str; 15] = [
    "cd", "pushd", "popd", "export", "declare", "typeset", "local", "readonly", "unset", "set",
    "shift", "shopt", "let", "alias", "unalias",
];

/// A copy of a shell in which substitutions stay as they are written. Its `cd` moves the process, so it belongs in a
/// process of its own. An error is the message that the shell would print.
#[derive(Clone)]
pub struct Preview(Box<Shell>);

impl Preview {
    pub fn of(shell: &Shell) -> Self {
        let mut copy = Box::new(shell.clone());
        (
            copy.role.previews,
            copy.role.program,
            copy.traps,
            copy.position.builtin,
        ) = (true, true, Traps::default(), "");
        Self(copy)
    }

    pub fn shell(&self) -> &Shell {
        &self.0
    }

    /// Whether all of `text` is known before the script runs.
    pub fn is_known(text: &[u8]) -> bool {
        !text.contains(&UNKNOWN[0])
    }

    /// As a word of a command: quoted if need be, with what is not known as it was written.
    pub fn show(text: &[u8]) -> String {
        let known = |text: &[u8]| crate::quote::if_needed(text, true);
        let mut pieces = text.split(|&byte| byte == UNKNOWN[0]);
        let mut shown = if text.is_empty() {
            b"''".to_vec()
        } else {
            known(pieces.next().unwrap_or_default())
        };
        for piece in pieces {
            let (digits, rest) = piece.split_once_str(&UNKNOWN[1..]).unwrap_or((b"", piece));
            let source: Vec<_> = digits
                .chunks(2)
                .filter_map(|pair| u8::from_str_radix(pair.to_str().ok()?, 16).ok())
                .collect();
            // Whatever it holds, it stays on its line.
            shown.extend(
                source
                    .iter()
                    .map(|&byte| if byte.is_ascii_control() { b' ' } else { byte })
                    .chain(known(rest)),
            );
        }
        shown.to_str_lossy().into()
    }

    fn attempt<T>(&mut self, action: impl FnOnce(&mut Shell) -> Option<T>) -> Result<T, String> {
        for option in [Opt::XTRACE, Opt::NOUNSET, Opt::ERREXIT, Opt::FAILGLOB] {
            self.0.options.set(option, false);
        }
        // Giving way to other processes would count as waiting.
        self.0.fuel = Fuel::ENDLESS;
        let result = action(&mut self.0);
        let message = self.0.output.captured.take().unwrap_or_default();
        result.ok_or_else(|| match message.lines().next().unwrap_or_default() {
            line if Self::is_known(line) => line.to_str_lossy().into(),
            _ => "it depends on what is only known when the script runs".into(),
        })
    }

    /// The fields of a word, and if it is a pattern how many paths it matches.
    pub fn expand(&mut self, word: &Word) -> Result<(Vec<Str>, Option<usize>), String> {
        self.attempt(|shell| {
            let (argument, mut fields) = (shell.compiler().argument(word), Vec::new());
            let matched = shell.expand_and_count(&argument, &mut fields).ok()?;
            Some((fields, matched))
        })
    }

    /// Expands a word that is not split, such as a here document.
    pub fn text(&mut self, word: &Word) -> Result<Str, String> {
        self.attempt(|shell| {
            let word = shell.compiler().quoted_word(word.parts());
            shell.word_text(&word).ok()
        })
    }

    /// Makes an assignment, and gives it as `name=value`.
    pub fn assign(&mut self, word: &Word) -> Result<String, String> {
        self.attempt(|shell| {
            let assignment = shell.compiler().assignment(word)?;
            shell.run_assignment(&assignment).ok()?;
            let value = shell.value(assignment.variable);
            let items = value
                .items()
                .iter()
                .map(|item| Self::show(item))
                .collect::<Vec<_>>()
                .join(" ");
            let name = shell.symbols.name(assignment.variable);
            Some(if value.is_array() {
                format!("{name}=({items})")
            } else {
                format!("{name}={items}")
            })
        })
    }

    /// Without a value, the variable is only known when the script runs.
    pub fn set(&mut self, name: &[u8], value: Option<&[u8]>) {
        let value = value.map_or_else(|| unknown(&[b"$", name].concat()), Str::from);
        let _ = self.attempt(|shell| {
            shell
                .assign(shell.symbols.intern(name), Scalar::Text(value))
                .ok()
        });
    }

    /// Runs `words` if they are a builtin that only changes the shell's state.
    pub fn apply(&mut self, words: &[Word]) -> Result<(), String> {
        let name = words.first().and_then(Word::literal).unwrap_or_default();
        if !HARMLESS.iter().any(|harmless| harmless.as_bytes() == name)
            || self.0.function_named(name).is_some()
            || !self.0.commands.are_all_enabled()
        {
            return Ok(());
        }
        self.attempt(|shell| {
            let code = shell.compiler().bare(&[], words);
            finish_now(shell.run(&code, false))?
                .ok()
                .filter(|()| shell.output.captured.as_ref().is_none_or(Vec::is_empty))
        })
    }

    /// Patterns stay as they are, since the directory is not known.
    pub fn lose_directory(&mut self) {
        self.0.options.set(Opt::NOGLOB, true);
        self.set(b"PWD", None);
    }

    pub fn define(&mut self, name: &[u8], body: Rc<Command>) {
        self.0.define_function(name, body, Str::EMPTY);
    }

    /// Starts a function or a script. What it returns goes to [`Preview::leave`].
    pub fn enter(&mut self, arguments: &[Str]) -> Vec<Str> {
        self.0.variables.open_scope(ScopeKind::Function);
        std::mem::replace(
            &mut self.0.parameters.positionals,
            arguments.to_vec().into(),
        )
        .to_vec()
    }

    pub fn leave(&mut self, outer: Vec<Str>) {
        self.0.variables.close_scope();
        self.0.parameters.positionals = outer.into();
    }

    pub fn arguments(&self) -> &[Str] {
        &self.0.parameters.positionals
    }

    /// Goes back to an earlier copy, and to its directory.
    pub fn restore(&mut self, earlier: Self) {
        *self = earlier;
        let _ = self.0.os.chdir(&self.0.directories.current);
    }
}
