//! What `complete` has said about the arguments of commands.

use crate::values::Str;
use std::collections::{BTreeMap, BTreeSet};

/// A kind of name to complete. Bash calls it an action.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameKind {
    Alias,
    ArrayVariable,
    Binding,
    Builtin,
    Disabled,
    Enabled,
    Exported,
    Function,
    HelpTopic,
    Host,
    Job,
    Keyword,
    Running,
    SetOption,
    ShellOption,
    Signal,
    Stopped,
    Variable,
    Command,
    File,
    User,
    Group,
    Service,
    Directory,
}

/// How one command's arguments are completed.
#[derive(Clone, Default)]
pub struct Specification {
    pub kinds: Vec<NameKind>,
    pub options: BTreeSet<&'static str>,
    pub glob: Option<Str>,
    pub word_list: Option<Str>,
    pub prefix: Option<Str>,
    pub suffix: Option<Str>,
    /// A pattern for the candidates to drop, or after `!` for those to keep.
    pub filter: Option<Str>,
    /// It prints candidates.
    pub command: Option<Str>,
    /// It leaves candidates in `COMPREPLY`.
    pub function: Option<Str>,
}

impl Specification {
    pub fn of(kinds: &[NameKind], options: &[&'static str]) -> Self {
        Self {
            kinds: kinds.into(),
            options: options.iter().copied().collect(),
            ..Self::default()
        }
    }
}

#[derive(Clone, Default)]
pub struct Completions {
    /// By command, or by `-D`, `-E` or `-I`.
    pub commands: BTreeMap<Str, Specification>,
    /// The options of the completion that is running, which `compopt` changes.
    pub running: Option<BTreeSet<&'static str>>,
}
