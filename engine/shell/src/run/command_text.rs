//! Most of what scripts give to `eval` is a few assignments or one simple command, with names or values that were
//! worked out. Such text seldom comes twice, so no cache helps. It is expanded here as it is read, with no tree.

use crate::Shell;
use crate::expand::TextWords;
use crate::options::Opt;
use crate::values::Str;
use crate::variables::{Attributes, Symbol, Variable};
use tellin_syntax::{Dialect, is_keyword};

impl Shell {
    /// Carries out assignments, with blanks, `;` or newlines between them. `None` if `text` is anything else, or could
    /// fail. All is as it was then.
    pub(super) fn assign_from_text(&mut self, text: &[u8]) -> Option<()> {
        let mut replaced = std::mem::take(&mut self.scratch.replaced);
        let assigned = self.assign_in_turn(text, &mut replaced);
        while let Some((symbol, variable)) = replaced.pop() {
            if assigned.is_none() {
                self.variables.replace(symbol, variable);
            }
        }
        self.scratch.replaced = replaced;
        assigned
    }

    /// Notes what it replaces until it has seen the end of `text`.
    fn assign_in_turn(
        &mut self,
        text: &[u8],
        replaced: &mut Vec<(Symbol, Variable)>,
    ) -> Option<()> {
        let is_space = |byte| matches!(byte, b' ' | b'\t' | b'\n');
        let mut words = TextWords {
            shell: self,
            rest: text,
        };
        words.take_while(is_space);
        loop {
            let name = words.take_name();
            (!name.is_empty() && words.eat(b"=")).then_some(())?;
            let value = words.value()?;
            words.skip_blanks();
            words.eat(b";");
            words.take_while(is_space);

            let shell = &mut *words.shell;
            let symbol = shell.symbols.intern(name);
            let variable = shell.variables.get(symbol);
            let attributes = variable.attributes - Attributes::EXPORTED - Attributes::UNASSIGNED;
            if symbol.is_switch() || !attributes.is_empty() {
                return None;
            } else if words.rest.is_empty() {
                return shell.assign(symbol, value).ok();
            } else if symbol.is_setting() || variable.value.is_array() || shell.fuel.has_run_out() {
                return None;
            }
            replaced.push((symbol, variable.clone()));
            shell.assign(symbol, value).ok()?;
        }
    }

    /// The expanded words of `text`, if it is one line with one simple command, which has nothing but words.
    pub(super) fn words_from_text(&mut self, text: &[u8]) -> Option<Vec<Str>> {
        // A tentative subshell asks of a command's code whether it needs a process.
        if self.role.is_tentative
            || self.has_aliases()
            || self.options.has(Opt::KEYWORD)
            || text.contains(&b'\n')
        {
            return None;
        }
        let mut fields = self.scratch.list();
        if self.command_fields_into(text, &mut fields).is_none() {
            self.scratch.recycle(fields);
            return None;
        }
        Some(fields)
    }

    fn command_fields_into(&mut self, text: &[u8], fields: &mut Vec<Str>) -> Option<()> {
        let mut words = TextWords {
            shell: self,
            rest: text,
        };
        words.skip_blanks();
        words.fields_into(fields)?;
        fields
            .first()
            .filter(|name| !name.contains(&b'=') && !is_keyword(name))?;
        loop {
            words.skip_blanks();
            if words.rest.is_empty() {
                return Some(());
            }
            words.fields_into(fields)?;
        }
    }
}
