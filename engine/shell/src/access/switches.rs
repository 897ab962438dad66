//! Variables that are tied to options, or that are checked as soon as they change.

use crate::options::{OWN_LEVEL, Opt, Options};
use crate::values::{Str, decimal};
use crate::variables::Symbol;
use crate::{Shell, report};
use tellin_os::{Fd, STDERR};

impl Shell {
    /// Acts on the switches that have been assigned, unset or uncovered.
    #[inline]
    pub(crate) fn follow_switches(&mut self) {
        while let Some(symbol) = self.variables.take_changed_switch() {
            self.follow_switch(symbol);
        }
    }

    /// Of the switches in the environment, these count.
    pub(crate) fn follow_imported_switches(&mut self) {
        for symbol in [
            Symbol::POSIXLY_CORRECT,
            Symbol::BASH_COMPAT,
            Symbol::BASH_XTRACEFD,
        ] {
            if self.variables.get(symbol).exists() {
                self.follow_switch(symbol);
            }
        }
        while self.variables.take_changed_switch().is_some() {}
    }

    #[cold]
    fn follow_switch(&mut self, symbol: Symbol) {
        let (value, mut options) = (self.variables.text(symbol), self.options);
        match symbol {
            Symbol::POSIXLY_CORRECT if options.has(Opt::POSIX) != value.is_some() => {
                options.set(Opt::POSIX, value.is_some());
            }
            Symbol::IGNOREEOF => options.set(Opt::IGNOREEOF, value.is_some()),
            Symbol::GLOBIGNORE if value != Some(Str::EMPTY) => {
                options.set(Opt::DOTGLOB, value.is_some())
            }
            Symbol::BASH_COMPAT => {
                self.options.set_level(OWN_LEVEL);
                return value.into_iter().for_each(|text| self.choose_level(&text));
            }
            Symbol::BASH_XTRACEFD => self.choose_trace_descriptor(value.unwrap_or_default()),
            Symbol::LC_ALL | Symbol::LC_CTYPE
                if let Some(name) = value.as_ref().filter(|name| !is_locale_name(name)) =>
            {
                report!(
                    self,
                    "warning: setlocale: {}: cannot change locale ({name})",
                    self.symbols.name(symbol)
                );
            }
            _ => {}
        }
        self.adopt_options(options);
    }

    /// Changes the options, and with them the variables that show them.
    pub(crate) fn adopt_options(&mut self, options: Options) {
        let old = std::mem::replace(&mut self.options, options);
        let changed = |option| old.has(option) != options.has(option);
        if changed(Opt::POSIX) && !options.has(Opt::POSIX) {
            self.options.set(
                Opt::EXPAND_ALIASES,
                self.role.interactive || self.role.persistent,
            );
            self.options.set(Opt::SHIFT_VERBOSE, false);
        }
        let tied = [
            (Opt::POSIX, Symbol::POSIXLY_CORRECT, "y"),
            (Opt::IGNOREEOF, Symbol::IGNOREEOF, "10"),
        ];
        for (option, symbol, value) in tied.into_iter().filter(|entry| changed(entry.0)) {
            match (options.has(option), self.variables.text(symbol)) {
                (true, None) => self.maintain(symbol, value),
                (false, Some(_)) => self.unset(symbol),
                _ => {}
            }
        }
        if old.level() != options.level() {
            self.maintain(Symbol::BASH_COMPAT, i64::from(options.level()));
        }
        if changed(Opt::EXTDEBUG) {
            self.note_first_arguments();
        }
    }

    fn choose_level(&mut self, text: &Str) {
        let level = match text[..] {
            [] => OWN_LEVEL,
            [major @ b'0'..=b'9', minor @ b'0'..=b'9']
            | [major @ b'0'..=b'9', b'.', minor @ b'0'..=b'9'] => {
                10 * (major - b'0') + (minor - b'0')
            }
            _ => 0,
        };
        if (31..=OWN_LEVEL).contains(&level) {
            self.options.set_level(level);
        } else {
            report!(
                self,
                "BASH_COMPAT: {text}: compatibility value out of range"
            );
        }
    }

    /// Emptying the variable closes the descriptor that it named.
    fn choose_trace_descriptor(&mut self, text: Str) {
        if text.is_empty() {
            let closable = |&fd: &Fd| fd > STDERR && self.role.inline_depth == 0;
            if let Some(fd) = self.computed.trace_descriptor.take().filter(closable) {
                let _ = self.os.close(fd);
            }
            return;
        }
        match decimal(&text)
            .and_then(|fd| Fd::try_from(fd).ok())
            .filter(|&fd| self.os.closes_on_exec(fd).is_ok())
        {
            Some(fd) => self.computed.trace_descriptor = Some(fd),
            None => report!(
                self,
                "BASH_XTRACEFD: {text}: invalid value for trace file descriptor"
            ),
        }
    }
}

/// Whether it has the form of `C`, `POSIX`, `en_US` or `UTF-8`, with any encoding or modifier after it.
fn is_locale_name(name: &[u8]) -> bool {
    let base = name
        .split(|byte| b"_.@".contains(byte))
        .next()
        .unwrap_or_default();
    matches!(base, b"" | b"C" | b"POSIX" | b"UTF-8")
        || (matches!(base.len(), 2 | 3) && base.iter().all(u8::is_ascii_lowercase))
}
