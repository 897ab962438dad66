//! Where programs were found. A change of `PATH` forgets them all.

use crate::values::Str;
use crate::variables::Variables;
use std::rc::Rc;

#[derive(Clone)]
pub struct Remembered {
    pub name: Str,
    pub path: Str,
    /// How often it has run.
    pub hits: u32,
}

#[derive(Clone, Default)]
pub struct Programs {
    found: Rc<Vec<Remembered>>,
    path_version: u32,
}

impl Programs {
    pub fn all(&self, variables: &Variables) -> &[Remembered] {
        if self.path_version == variables.path_version {
            &self.found
        } else {
            &[]
        }
    }

    pub fn path_of(&self, variables: &Variables, name: &[u8]) -> Option<&Str> {
        let found = self
            .all(variables)
            .iter()
            .find(|program| *program.name == *name);
        found.map(|program| &program.path)
    }

    fn edit(&mut self, variables: &Variables) -> &mut Vec<Remembered> {
        if self.path_version != variables.path_version {
            *self = Self {
                found: Rc::default(),
                path_version: variables.path_version,
            };
        }
        Rc::make_mut(&mut self.found)
    }

    pub fn remember(&mut self, variables: &Variables, name: &Str, path: Str) {
        self.forget(variables, name);
        self.edit(variables).push(Remembered {
            name: name.clone(),
            path,
            hits: 0,
        });
    }

    pub fn forget(&mut self, variables: &Variables, name: &Str) {
        self.edit(variables).retain(|program| program.name != *name);
    }

    /// Counts a use, and gives the path.
    pub fn hit(&mut self, variables: &Variables, name: &Str) -> Option<Str> {
        let program = self
            .edit(variables)
            .iter_mut()
            .find(|program| program.name == *name)?;
        program.hits += 1;
        Some(program.path.clone())
    }
}
