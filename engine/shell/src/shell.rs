//! The state of one shell. A subshell is a copy, which shares what is large until either side writes.

use crate::arithmetic::Expression;
use crate::builtins::Specifications;
use crate::compile::{Assignment, Segment};
use crate::embedding::{Diverter, Extension, Hooks};
use crate::expand::{Expanded, Sink};
use crate::functions::{Call, Function};
use crate::history::History;
use crate::options::{Opt, Options};
use crate::output::Output;
use crate::process::{Children, Jobs, Programs, Saved, Traps};
use crate::values::{Map, Scalar, Str};
use crate::variables::{Computed, Place, Symbols, Variables};
use std::ffi::CString;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use tellin_os::{Os, Pid};
use tellin_syntax::{Dialect, tree};
use tellin_text::pattern::{Pattern, PatternOptions};
use tellin_text::regex::{Captures, Regex};

#[derive(Clone)]
pub struct Shell {
    pub(crate) os: Rc<dyn Os>,
    pub(crate) extensions: &'static [Extension],
    pub(crate) hooks: Option<Rc<dyn Hooks>>,
    pub(crate) diverter: Option<Diverter>,
    pub(crate) role: Role,

    // What scripts define.
    pub(crate) symbols: Rc<Symbols>,
    pub(crate) variables: Variables,
    pub(crate) computed: Computed,
    /// Entries of the environment whose names no variable can have.
    pub(crate) foreign_environment: Rc<Vec<CString>>,
    /// Indexed by symbol.
    pub(crate) functions: Rc<Vec<Option<Rc<Function>>>>,
    pub(crate) aliases: Rc<Map<Str, Str>>,
    pub(crate) disabled: Rc<Vec<&'static str>>,
    pub(crate) completions: Rc<Specifications>,
    /// `None` until something needs them.
    pub(crate) bindings: Option<Rc<crate::keys::Bindings>>,
    pub(crate) options: Options,
    pub(crate) traps: Traps,
    pub(crate) programs: Programs,
    pub(crate) history: Rc<History>,
    /// The working directory, as it was reached.
    pub(crate) directory: Str,
    /// The rest of the directory stack, top first.
    pub(crate) pushed_directories: Rc<Vec<Str>>,

    // Special parameters.
    pub(crate) name: Str,
    pub(crate) positionals: Positionals,
    pub(crate) status: i32,
    /// Of the last pipeline. Empty if it had one stage, whose status is `lone_status`.
    pub(crate) stage_statuses: Vec<i32>,
    pub(crate) lone_status: i32,
    pub(crate) last_argument: Str,
    pub(crate) pid: Pid,

    // Where it is.
    pub(crate) line: u32,
    pub(crate) command: Option<Rc<tree::Command>>,
    /// The builtin that is running, for messages.
    pub(crate) builtin: &'static str,
    pub(crate) calls: Vec<Call>,
    pub(crate) function_depth: u32,
    pub(crate) loop_depth: u32,
    pub(crate) subshell_depth: u32,
    /// Of `eval`, `source` and traps.
    pub(crate) script_depth: u32,
    /// How often `set -x` repeats the start of its prefix, less one.
    pub(crate) trace_depth: u32,
    /// Within a condition, where `set -e` does not apply.
    pub(crate) unchecked: bool,
    /// Counts down to the next look at signals, other processes and waiting output.
    pub(crate) fuel: i32,

    // Its process.
    pub(crate) jobs: Jobs,
    pub(crate) children: Children,
    pub(crate) saved: Vec<Saved>,
    pub(crate) output: Unshared<Output>,
    pub(crate) scratch: Unshared<Scratch>,
}

/// What kind of shell this is.
#[derive(Clone, Copy, Default)]
pub struct Role {
    /// `c` or `s`, as `$-` shows where the script comes from.
    pub input: Option<u8>,
    pub interactive: bool,
    /// It outlives its requests.
    pub persistent: bool,
    /// It has a host's requests, of which Ctrl-C costs one at most.
    pub serves: bool,
    /// How many of the saved descriptors bring a request's streams back.
    pub request_backups: usize,
    /// Its host wants a last look at it before TERM ends it.
    pub watched: bool,
    pub subshell: bool,
    /// How many subshells share this process with their parent.
    pub inline_depth: u32,
    /// Its standard input is a pipe from an earlier stage.
    pub piped: bool,
    /// Its parent had redirected the standard input.
    pub redirected: bool,
    /// It only runs one builtin, as a program.
    pub program: bool,
    /// It only shows what commands would do.
    pub previews: bool,
    /// The extension that reads its output.
    pub next_stage: Option<&'static str>,
}

#[derive(Clone, Default)]
pub struct Positionals {
    pub list: Rc<Vec<Str>>,
    /// How many have been shifted away.
    pub start: usize,
}

impl Deref for Positionals {
    type Target = [Str];

    #[inline]
    fn deref(&self) -> &[Str] {
        &self.list[self.start..]
    }
}

impl From<Vec<Str>> for Positionals {
    fn from(list: Vec<Str>) -> Self {
        Self {
            list: Rc::new(list),
            start: 0,
        }
    }
}

/// A part of the shell that a copy starts afresh.
#[derive(Default)]
pub struct Unshared<T>(T);

impl<T: Default> Clone for Unshared<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T> Deref for Unshared<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Unshared<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// Work in progress, buffers to reuse, and caches.
#[derive(Default)]
pub struct Scratch {
    pub holes: Vec<Scalar>,
    pub numbers: Vec<i64>,
    pub places: Vec<Place>,
    pub expressions: Map<Str, Rc<Expression>>,
    pub arithmetic_depth: u32,
    pub arithmetic_count: u32,
    /// Of text that is expanded while expanding.
    pub text_depth: u32,
    /// The values of segments that were expanded ahead of their word.
    pub prepared: Map<*const Segment, Expanded>,
    /// The status of the command's last substitution.
    pub substituted: Option<i32>,
    /// The array assignments among the command's arguments, with their positions.
    pub arrays: Vec<(usize, Rc<Assignment>)>,
    #[expect(clippy::vec_box, reason = "they move in and out often")]
    pub sinks: Vec<Box<Sink>>,
    pub lists: Vec<Vec<Str>>,
    /// The command was `exec`, so its redirections stay.
    pub keeps_redirects: bool,
    /// Under `command`, a special builtin is not special.
    pub is_shielded: bool,
    /// How many paths the last pattern matched.
    pub matched: Option<usize>,
    /// A here document that stands in for the standard input of `read`, and how much has been read.
    pub input: Option<(Str, usize)>,
    pub line: Vec<u8>,
    pub recall: crate::run::Recall,
    pub captures: Captures,
    pub patterns: Map<Str, (PatternOptions, Rc<Pattern>)>,
    pub regexes: Map<Str, (PatternOptions, Rc<Regex>)>,
}

impl Scratch {
    /// Swaps the buffers and caches.
    pub fn lend_to(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.sinks, &mut other.sinks);
        std::mem::swap(&mut self.lists, &mut other.lists);
        std::mem::swap(&mut self.expressions, &mut other.expressions);
        std::mem::swap(&mut self.patterns, &mut other.patterns);
        std::mem::swap(&mut self.regexes, &mut other.regexes);
    }

    #[inline]
    pub fn list(&mut self) -> Vec<Str> {
        self.lists.pop().unwrap_or_default()
    }

    #[inline]
    pub fn recycle(&mut self, mut list: Vec<Str>) {
        if list.capacity() <= 64 && self.lists.len() < 64 {
            list.clear();
            self.lists.push(list);
        }
    }
}

impl Shell {
    pub(crate) fn blank(os: Rc<dyn Os>, extensions: &'static [Extension]) -> Self {
        Self {
            pid: os.pid(),
            os,
            extensions,
            hooks: None,
            diverter: None,
            role: Role::default(),
            symbols: Rc::new(Symbols::new()),
            variables: Variables::default(),
            computed: Computed::default(),
            foreign_environment: Rc::default(),
            functions: Rc::default(),
            aliases: Rc::default(),
            disabled: Rc::default(),
            completions: Rc::default(),
            bindings: None,
            options: Options::DEFAULT,
            traps: Traps::default(),
            programs: Programs::default(),
            history: Rc::default(),
            directory: Str::EMPTY,
            pushed_directories: Rc::default(),
            name: "tellin".into(),
            positionals: Positionals::default(),
            status: 0,
            stage_statuses: Vec::new(),
            lone_status: -1,
            last_argument: Str::EMPTY,
            line: 0,
            command: None,
            builtin: "",
            calls: Vec::new(),
            function_depth: 0,
            loop_depth: 0,
            subshell_depth: 0,
            script_depth: 0,
            trace_depth: 0,
            unchecked: false,
            fuel: crate::run::FUEL,
            jobs: Jobs::default(),
            children: Children::default(),
            saved: Vec::new(),
            output: Unshared::default(),
            scratch: Unshared::default(),
        }
    }

    pub(crate) fn stage_statuses(&self) -> impl Iterator<Item = i32> {
        let lone =
            (self.stage_statuses.is_empty() && self.lone_status >= 0).then_some(self.lone_status);
        self.stage_statuses.iter().copied().chain(lone)
    }

    /// Whether it talks to a person, which a subshell does not.
    pub(crate) fn is_interactive(&self) -> bool {
        self.role.interactive && !self.role.subshell
    }

    /// Accounts for work on this many bytes or items.
    #[inline]
    pub(crate) fn spend(&mut self, size: usize) {
        self.fuel = self.fuel.saturating_sub((size >> 5).min(1 << 20) as i32);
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

    fn alias(&self, name: &[u8]) -> Option<&[u8]> {
        self.options
            .has(Opt::EXPAND_ALIASES)
            .then(|| self.aliases.get(name).map(|text| &text[..]))
            .flatten()
    }

    fn compares(&self, name: &[u8]) -> bool {
        self.extensions
            .iter()
            .any(|extension| extension.compares && extension.name.as_bytes() == name)
            && self.extension(name).is_some()
            && self.function_named(name).is_none()
    }
}
