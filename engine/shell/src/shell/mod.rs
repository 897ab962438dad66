//! One shell, put together from its parts. A subshell is a copy, which shares what is large until either side writes.

mod commands;
mod functions;
mod hooks;
mod output;
mod signals;

pub use commands::{
    Body, Builtin, Commands, Extension, Extras, GivenArray, Meaning, Resolved, RunExtension,
    StandIn, Traits,
};
pub use hooks::{Diversion, Diverter, Hooks, JobReport, Typed};
pub(crate) use output::{complain, fail, reject, report};

use crate::code::BuiltinIndex;
use crate::compile::{Compiler, Surroundings};
use crate::flow::Flow;
use crate::history::History;
use crate::keys::Bindings;
use crate::options::{Opt, Options};
use crate::state::{
    Caches, Calculator, Calls, Children, Completions, Computed, Descriptors, Directories,
    Expansion, Fuel, Functions, Jobs, LastCommand, Nesting, Output, Parameters, Position,
    Positionals, Programs, Role, Scratch, Traps, Unshared,
};
use crate::values::{Map, Str};
use crate::variables::{Symbols, Variables};
use std::rc::Rc;
use tellin_os::{Os, Pid};
use tellin_syntax::{Dialect, tree};

#[derive(Clone)]
pub struct Shell {
    // What its host has given it.
    pub(crate) os: Rc<dyn Os>,
    pub(crate) commands: Commands,
    pub(crate) hooks: Option<Rc<dyn Hooks>>,
    pub(crate) diverter: Option<Diverter>,
    pub(crate) role: Role,

    // What scripts define.
    pub(crate) symbols: Rc<Symbols>,
    pub(crate) variables: Variables,
    pub(crate) computed: Computed,
    pub(crate) parameters: Parameters,
    pub(crate) functions: Functions,
    pub(crate) aliases: Rc<Map<Str, Str>>,
    pub(crate) options: Options,
    pub(crate) traps: Traps,
    pub(crate) programs: Programs,
    pub(crate) directories: Directories,

    // For a person at a terminal.
    pub(crate) history: Rc<History>,
    pub(crate) completions: Rc<Completions>,
    /// `None` until something needs them.
    pub(crate) bindings: Option<Rc<Bindings>>,

    // How far it has come.
    pub(crate) position: Position,
    pub(crate) calls: Calls,
    pub(crate) nesting: Nesting,
    pub(crate) last: LastCommand,
    pub(crate) fuel: Fuel,

    // Its process.
    pub(crate) jobs: Jobs,
    pub(crate) children: Children,
    pub(crate) descriptors: Descriptors,

    // What a copy starts afresh.
    pub(crate) output: Unshared<Output>,
    pub(crate) unreported_jobs: Unshared<Vec<(Pid, Box<dyn JobReport>)>>,
    pub(crate) expansion: Unshared<Expansion>,
    pub(crate) calculator: Unshared<Calculator>,
    pub(crate) caches: Unshared<Caches>,
    pub(crate) scratch: Unshared<Scratch>,
}

impl Shell {
    pub(crate) fn blank(os: Rc<dyn Os>, commands: Commands) -> Self {
        Self {
            parameters: Parameters {
                name: "tellin".into(),
                positionals: Positionals::default(),
                pid: os.pid(),
            },
            os,
            commands,
            hooks: None,
            diverter: None,
            role: Role::default(),
            symbols: Rc::new(Symbols::new()),
            variables: Variables::default(),
            computed: Computed::default(),
            functions: Functions::default(),
            aliases: Rc::default(),
            options: Options::DEFAULT,
            traps: Traps::default(),
            programs: Programs::default(),
            directories: Directories::default(),
            history: Rc::default(),
            completions: Rc::default(),
            bindings: None,
            position: Position::default(),
            calls: Calls::default(),
            nesting: Nesting::default(),
            last: LastCommand::NONE,
            fuel: Fuel::FULL,
            jobs: Jobs::default(),
            children: Children::default(),
            descriptors: Descriptors::default(),
            output: Unshared::default(),
            unreported_jobs: Unshared::default(),
            expansion: Unshared::default(),
            calculator: Unshared::default(),
            caches: Unshared::default(),
            scratch: Unshared::default(),
        }
    }

    pub(crate) fn compiler(&self) -> Compiler<'_> {
        Compiler::new(self, self.position.line)
    }

    /// What a fault becomes when bash gives up all of a `-c` string for it, though only one line of a file.
    pub(crate) fn abandon(&self, flow: Flow) -> Flow {
        if flow == Flow::Failed && self.role.input == Some(b'c') {
            Flow::Fatal(1)
        } else {
            flow.abort()
        }
    }
}

impl Dialect for Shell {
    fn extglob(&self) -> bool {
        self.options.has(Opt::EXTGLOB)
    }

    fn extquote(&self) -> bool {
        self.options.has(Opt::EXTQUOTE)
    }

    fn utf8(&self) -> bool {
        self.variables.utf8()
    }

    fn has_aliases(&self) -> bool {
        self.options.has(Opt::EXPAND_ALIASES) && !self.aliases.is_empty()
    }

    fn alias(&self, name: &[u8]) -> Option<&[u8]> {
        if !self.options.has(Opt::EXPAND_ALIASES) {
            return None;
        }
        self.aliases.get(name).map(|text| &text[..])
    }

    fn adds_command(&self, name: &str) -> bool {
        self.commands
            .extensions
            .iter()
            .any(|extension| extension.name == name)
    }

    fn takes_angle(&self, name: &tree::Word, arguments: usize) -> bool {
        matches!(self.resolve(name.source()), Resolved::Extension(extension) if (extension.takes_angle_after)(arguments))
    }
}

impl Surroundings for Shell {
    fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    fn options(&self) -> Options {
        self.options
    }

    fn builtin_index(&self, name: &[u8]) -> Option<BuiltinIndex> {
        self.commands.builtin_index(name)
    }

    fn previews(&self) -> bool {
        self.role.previews
    }
}
