//! What sets variables: `as`, `reduce` and `foreach`.

use super::{Compiler, LATER, Meaning, Name};
use crate::jq::language::code::{Address, Instruction, Operand, Slot};
use crate::jq::language::parser::Parsed;
use crate::jq::language::tree::{Binding, Filter, Pattern};

fn gather_names<'a>(pattern: &Pattern<'a>, names: &mut Vec<&'a str>) {
    names.extend(pattern.name.filter(|name| !names.contains(name)));
    pattern
        .parts
        .iter()
        .for_each(|(_, part)| gather_names(part, names));
}

impl<'a> Compiler<'a> {
    /// Binds the names of `pattern` to the parts of what is in `whole`. `shared` has the slots that they must use.
    fn destructure(
        &mut self,
        pattern: &Pattern<'a>,
        whole: Slot,
        shared: &[(&'a str, Slot)],
    ) -> Parsed<()> {
        let whole_value = Operand::Variable(Address {
            hops: 0,
            slot: whole,
        });
        match shared.iter().find(|(name, _)| Some(*name) == pattern.name) {
            Some(&(_, slot)) => self.emit_all([
                Instruction::Load(whole_value.clone()),
                Instruction::Store(slot),
            ]),
            None => pattern
                .name
                .into_iter()
                .for_each(|name| self.name(Name::Variable(name), Meaning::Slot(whole))),
        }
        for (key, part) in &pattern.parts {
            self.emit(Instruction::Load(whole_value.clone()));
            let key = self.operand(key)?;
            self.emit(Instruction::Index {
                key,
                is_optional: false,
            });
            let slot = self.with_slot(Instruction::Store);
            self.destructure(part, slot, shared)?;
        }
        Ok(())
    }

    /// Runs `body` for the first of the patterns with which neither it nor the pattern fails.
    fn matching(
        &mut self,
        patterns: &[Pattern<'a>],
        whole: Slot,
        body: impl FnOnce(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        if let [only] = patterns {
            self.emit(Instruction::Aside);
            self.destructure(only, whole, &[])?;
            self.emit(Instruction::Rejoin);
            return body(self);
        }
        let (mut names, mut matched) = (Vec::new(), Vec::new());
        patterns
            .iter()
            .for_each(|pattern| gather_names(pattern, &mut names));
        let shared: Vec<_> = names.into_iter().map(|name| (name, self.slot())).collect();
        shared
            .iter()
            .for_each(|&(name, slot)| self.name(Name::Variable(name), Meaning::Slot(slot)));
        for pattern in patterns {
            let catch = self.emit(Instruction::Try(LATER));
            self.program
                .code
                .extend(shared.iter().map(|&(_, slot)| Instruction::Mark(slot)));
            self.emit(Instruction::Aside);
            self.destructure(pattern, whole, &shared)?;
            self.emit(Instruction::Rejoin);
            matched.push(self.emit(Instruction::Jump(LATER)));
            self.land(catch);
        }
        self.emit(Instruction::Raise);
        self.land_all(matched);
        body(self).map(|()| self.emit_all([Instruction::EndTry]))
    }

    pub(super) fn bind(
        &mut self,
        Binding { source, patterns }: &Binding<'a>,
        body: &Filter<'a>,
    ) -> Parsed<()> {
        let whole = self.beside(|compiler| compiler.filter(source))?;
        let input = self.with_slot(Instruction::Store);
        self.matching(patterns, whole, |compiler| {
            compiler.emit(Instruction::Load(Operand::Temporary(input)));
            compiler.filter(body)
        })
    }

    pub(super) fn fold(
        &mut self,
        Binding { source, patterns }: &Binding<'a>,
        start: &Filter<'a>,
        update: &Filter<'a>,
        extract: Option<&Filter<'a>>,
    ) -> Parsed<()> {
        let input = self.with_slot(Instruction::Save);
        self.filter(start)?;
        let state = self.with_slot(Instruction::Store);
        // As in jq, `reduce` has null for its input when it begins again with another start.
        self.emit(Instruction::Load(match extract {
            Some(_) => Operand::Temporary(input),
            None => Operand::State(input),
        }));
        let end = extract
            .is_none()
            .then(|| self.emit(Instruction::Finally(LATER)));
        self.filter(source)?;
        let whole = self.with_slot(Instruction::Store);
        self.matching(patterns, whole, |compiler| {
            compiler.emit(Instruction::Load(Operand::State(state)));
            compiler.filter(update)?;
            compiler.emit(Instruction::Save(state));
            extract.map_or(Ok(()), |extract| compiler.filter(extract))
        })?;
        if let Some(end) = end {
            self.emit(Instruction::Backtrack);
            self.land(end);
            self.emit(Instruction::Load(Operand::State(state)));
        }
        Ok(())
    }
}
