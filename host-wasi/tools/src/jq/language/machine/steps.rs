//! Steps into a value, which within `path` are recorded, and the updates that follow such records.

use super::{Flow, Machine, Origin, PathLink, Resumption, Turn};
use crate::jq::language::code::{Operand, Target, Update};
use crate::jq::paths;
use crate::jq::value::{Answer, Value, refuse};
use std::mem::{replace, take};

impl Machine<'_> {
    fn follows_path(&self) -> bool {
        self.registers.asides == 0
    }

    /// Whether the value has come from somewhere else than the path that is being followed.
    fn has_strayed(&self) -> bool {
        self.follows_path() && !self.value.is_same(&self.steps[self.registers.tip].value)
    }

    pub(super) fn add_step(&mut self, origin: Origin) {
        let previous = replace(&mut self.registers.tip, self.steps.len());
        self.steps.push(PathLink {
            previous,
            origin,
            value: self.value.clone(),
        });
    }

    pub(super) fn index(&mut self, key: &Operand, is_optional: bool) -> Flow {
        let key = self.fetch(key);
        if self.has_strayed() {
            let attempt = format!(
                "access element {} of {}",
                key.excerpt(),
                self.value.excerpt()
            );
            return Ok(refuse(format!(
                "Invalid path expression near attempt to {attempt}"
            ))?);
        } else if let Value::Object(_) | Value::Array(_) = key {
            self.spend(self.value.size());
        }
        let failure = |error| {
            if is_optional {
                Turn::Backtrack
            } else {
                Turn::Raise(error)
            }
        };
        self.value = paths::index(&self.value, &key).map_err(failure)?;
        if self.follows_path() {
            self.add_step(Origin::Key(key));
        }
        Ok(())
    }

    pub(super) fn iterate(&mut self, is_optional: bool) -> Flow {
        if self.has_strayed() {
            let container = self.value.excerpt();
            return Ok(refuse(format!(
                "Invalid path expression near attempt to iterate through {container}"
            ))?);
        } else if !is_optional {
            self.value.members().map(drop)?;
        }
        let container = take(&mut self.value);
        self.visit(container, 0)
    }

    pub(super) fn visit(&mut self, container: Value, index: usize) -> Flow {
        self.value = container.member(index).ok_or(Turn::Backtrack)?.clone();
        let key = self.follows_path().then(|| container.key(index));
        if index + 1 < container.size() {
            self.choose(
                self.registers.next,
                Resumption::Members(container, index + 1),
            );
        }
        if let Some(key) = key {
            self.add_step(Origin::Key(key));
        }
        Ok(())
    }

    pub(super) fn get_path(&mut self, path: &Operand) -> Answer<()> {
        let (path, is_followed) = (self.fetch(path), self.follows_path() && !self.has_strayed());
        for key in paths::keys_of(&path)? {
            self.value = paths::index(&self.value, key)?;
            if is_followed {
                self.add_step(Origin::Key(key.clone()));
            }
        }
        Ok(())
    }

    pub(super) fn end_path(&mut self) -> Answer<()> {
        if self.has_strayed() {
            return refuse(format!(
                "Invalid path expression with result {}",
                self.value.excerpt()
            ));
        }
        let (mut keys, mut at) = (Vec::new(), self.registers.tip);
        self.registers.asides = loop {
            match &self.steps[at].origin {
                Origin::Key(key) => keys.push(key.clone()),
                Origin::Start(asides) => break *asides,
            }
            at = self.steps[at].previous;
        };
        self.registers.tip = self.steps[at].previous;
        self.steps
            .truncate(at.max(self.choices.last().map_or(0, |choice| choice.steps)));
        keys.reverse();
        self.spend(keys.len() * 8);
        self.value = keys.into();
        Ok(())
    }

    fn paths_started(&mut self, update: Update) -> usize {
        self.cell(update.count).value.number().unwrap_or_default() as usize
    }

    pub(super) fn current_path(&mut self, update: Update) -> Value {
        let index = self.paths_started(update) - 1;
        self.cell(update.paths)
            .value
            .member(index)
            .cloned()
            .unwrap_or_default()
    }

    pub(super) fn next_path(
        &mut self,
        update: Update,
        on_empty: Target,
        on_end: Target,
    ) -> Answer<()> {
        let (started, total) = (
            self.paths_started(update),
            self.cell(update.paths).value.size(),
        );
        if started == total {
            let [root, doomed, ..] = [update.root, update.doomed, update.paths, update.count]
                .map(|slot| take(&mut self.cell(slot).value));
            self.value = paths::delete(root, &doomed)?;
            self.registers.next = on_end;
            return Ok(());
        }
        self.write(update.count, (started + 1).into());
        let path = self.current_path(update);
        let root = &mut self.cell(update.root).value;
        // No later path can look at the place of the last.
        self.value = if started + 1 == total {
            paths::take(root, &path)?
        } else {
            paths::get(root.clone(), &path)?
        };
        self.choose(on_empty, Resumption::With(Value::Null));
        Ok(())
    }
}
