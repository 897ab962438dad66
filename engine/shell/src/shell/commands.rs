//! What a command's name can stand for.

use crate::Shell;
use crate::code::{Argument, Assignment, BuiltinIndex, Simple};
use crate::flow::Result;
use crate::options::Opt;
use crate::state::Function;
use crate::values::Str;
use std::rc::Rc;
use tellin_os::Task;
use tellin_syntax::tree;

pub struct Builtin {
    pub name: &'static str,
    pub body: Body,
    pub traits: Traits,
    /// What follows the name.
    pub usage: &'static str,
    pub summary: &'static str,
}

/// Each gets its name, then its arguments.
pub enum Body {
    Now(fn(&mut Shell, &[Str]) -> Result<i32>),
    /// It takes `name=(..)` as an argument, and expands that for itself.
    Declaring(fn(&mut Shell, &[Str], &[GivenArray]) -> Result<i32>),
    /// It may have to wait.
    Later(for<'a> fn(&'a mut Shell, &'a [Str], Extras) -> Task<'a, Result<i32>>),
}

/// An array among a builtin's arguments. The word at `position` is only its name.
pub struct GivenArray<'a> {
    pub position: usize,
    pub assignment: &'a Assignment,
}

/// What a few builtins need to know of their command besides its words.
#[derive(Default)]
pub struct Extras {
    /// The height of the saved descriptors before its redirections, which `exec` makes lasting.
    pub descriptors_before: usize,
    /// A here document that stands in for the standard input of `read`.
    pub document: Option<Str>,
    /// Under `command`, a special builtin is not special.
    pub is_shielded: bool,
}

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct Traits: u8 {
        /// As POSIX has it.
        const SPECIAL = 1;
        /// It changes nothing about the process, and nothing about what commands mean.
        const CONTAINED = 1 << 1;
        const PRINTS = 1 << 2;
        const BLOCKS = 1 << 3;
        /// All that it does is print, and it reads nothing.
        const BRIEF = 1 << 4;
        /// It is contained but for the working directory.
        const MOVES = 1 << 5;
    }
}

impl Builtin {
    pub fn is_special(&self) -> bool {
        self.traits.contains(Traits::SPECIAL)
    }

    /// `unset` can change what a command means, which only misleads a survey that is made in advance.
    pub fn suits_tentative_subshell(&self) -> bool {
        self.traits.contains(Traits::CONTAINED) || self.name == "unset"
    }
}

/// A builtin that bash does not have. Functions override it, and `enable -n` turns it off.
///
/// Like a program it runs in a process of its own, so any signal can stop it and it cannot change the shell.
pub struct Extension {
    pub name: &'static str,
    /// For `help`: the synopsis on the first line, then what it does.
    pub usage: &'static str,
    /// After a pipe: whether a `<` or `>` that follows this many arguments is one too, and no redirection.
    pub takes_angle_after: fn(usize) -> bool,
    /// Gets its name, then its arguments.
    pub run: RunExtension,
}

pub type RunExtension = for<'a> fn(&'a mut Shell, &'a [Str]) -> Task<'a, Result<i32>>;

/// Given the words of a command whose program is not in `PATH`: what runs in its place.
pub type StandIn = fn(&[Str]) -> Option<RunExtension>;

/// What a command's name means.
pub enum Resolved {
    Function(Rc<Function>),
    Builtin(&'static Builtin),
    Extension(&'static Extension),
    Program,
}

/// What a command's name stands for.
#[derive(Clone)]
pub enum Meaning {
    Alias(Str),
    Keyword,
    Function(Rc<tree::Command>),
    Builtin,
    Program(Str),
}

/// The commands that are part of the shell.
#[derive(Clone)]
pub struct Commands {
    /// Sorted by name.
    builtins: &'static [Builtin],
    pub extensions: &'static [Extension],
    pub stand_in: StandIn,
    disabled: Rc<Vec<&'static str>>,
}

impl Commands {
    pub fn new(builtins: &'static [Builtin], extensions: &'static [Extension]) -> Self {
        Self {
            builtins,
            extensions,
            stand_in: |_| None,
            disabled: Rc::default(),
        }
    }

    pub fn builtin_index(&self, name: &[u8]) -> Option<BuiltinIndex> {
        // Most comparisons end at the first byte, which a loop finds sooner than a call.
        let found = self
            .builtins
            .binary_search_by(|builtin| builtin.name.as_bytes().iter().cmp(name));
        found.ok()?.try_into().ok()
    }

    /// Even if it is disabled.
    pub fn builtin(&self, name: &[u8]) -> Option<&'static Builtin> {
        Some(&self.builtins[usize::from(self.builtin_index(name)?)])
    }

    /// Unless it is disabled.
    pub fn extension(&self, name: &[u8]) -> Option<&'static Extension> {
        let found = self
            .extensions
            .iter()
            .find(|extension| extension.name.as_bytes() == name);
        found.filter(|extension| !self.is_disabled(extension.name))
    }

    /// As if there were no functions.
    pub fn resolve(&self, name: &[u8]) -> Resolved {
        match self
            .builtin(name)
            .filter(|builtin| !self.is_disabled(builtin.name))
        {
            Some(builtin) => Resolved::Builtin(builtin),
            None => self
                .extension(name)
                .map_or(Resolved::Program, Resolved::Extension),
        }
    }

    /// Sorted, with the extensions.
    pub fn names(&self) -> Vec<&'static str> {
        let builtins = self.builtins.iter().map(|builtin| builtin.name);
        let extensions = self.extensions.iter().map(|extension| extension.name);
        let mut names: Vec<_> = builtins.chain(extensions).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    #[inline]
    pub fn are_all_enabled(&self) -> bool {
        self.disabled.is_empty()
    }

    pub fn is_disabled(&self, name: &str) -> bool {
        self.disabled.contains(&name)
    }

    pub fn set_disabled(&mut self, name: &'static str, is_disabled: bool) {
        let disabled = Rc::make_mut(&mut self.disabled);
        disabled.retain(|&other| other != name);
        disabled.extend(is_disabled.then_some(name));
    }
}

impl Shell {
    #[inline]
    pub(crate) fn resolve_simple(&self, simple: &Simple, name: &[u8]) -> Resolved {
        match simple.name {
            Some((symbol, builtin)) if self.commands.are_all_enabled() => {
                match (self.functions.get(symbol), builtin) {
                    (Some(function), None) => Resolved::Function(function.clone()),
                    (None, Some(index)) => {
                        Resolved::Builtin(&self.commands.builtins[usize::from(index)])
                    }
                    _ => self.resolve(name),
                }
            }
            _ => self.resolve(name),
        }
    }

    /// `None` unless its name is a constant.
    pub(crate) fn resolve_constant(&self, simple: &Simple) -> Option<Resolved> {
        match simple.arguments.first()? {
            Argument::Constant(name) => Some(self.resolve_simple(simple, name)),
            _ => None,
        }
    }

    pub(crate) fn resolve(&self, name: &[u8]) -> Resolved {
        let Some(function) = self.function_named(name) else {
            return self.commands.resolve(name);
        };
        match self
            .options
            .has(Opt::POSIX)
            .then(|| self.commands.resolve(name))
        {
            Some(Resolved::Builtin(builtin)) if builtin.is_special() => Resolved::Builtin(builtin),
            _ => Resolved::Function(function.clone()),
        }
    }
}
