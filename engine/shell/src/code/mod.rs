//! Compiled commands: flat instructions that jump.

mod shortcut;
mod word;

pub use shortcut::*;
pub use word::*;

use crate::values::{Str, decimal};
use crate::variables::Symbol;
use std::cell::OnceCell;
use std::ops::Deref;
use std::rc::Rc;
use tellin_os::Fd;
use tellin_syntax::tree;
use tellin_syntax::tree::{RedirectOperator, Timing};
use tellin_text::regex::Regex;

/// The index of an instruction.
pub type Label = usize;

/// A builtin's place in the shell's table of them.
pub type BuiltinIndex = u8;

#[derive(Default)]
pub struct Code {
    pub instructions: Vec<Instruction>,
    /// It uses something, such as `BASHPID`, that tells a real subshell from an imitation.
    pub needs_process: bool,
    pub form: Form,
}

/// What a stage of a pipeline or a job was written as.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Plain,
    Compound,
    /// The code is what stood in the parentheses, since the stage's own process is the subshell.
    Subshell,
}

/// Whether `set -e` and the ERR trap apply to a command, and to those that it runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Check {
    Applies,
    /// To neither.
    Condition,
    /// Not to the command. To those that it runs, only if `set -e` was off when it started.
    Negated,
}

pub struct Instruction {
    pub op: Op,
    pub line: u32,
    pub check: Check,
    /// Whether it may have to wait, and so cannot run in the synchronous loop.
    pub waits: bool,
    /// Set on those that the DEBUG trap precedes.
    pub source: Option<Rc<tree::Command>>,
    /// Where to go on after a status of 0, and after any other: past the jumps that this decides.
    pub after: [u32; 2],
}

#[repr(u8)]
pub enum Op {
    Simple(Box<Simple>),
    /// A command that has no words of its own, since `eval` gives it them expanded.
    Given(Box<Simple>),
    /// A command that is one assignment.
    Assign(Box<Assignment>),
    Arithmetic(Box<Arithmetic>),
    Test(Box<Test>),
    Switch(Box<Switch>),
    Arm(Arm),
    Pipeline(Box<Pipeline>),
    Background(Box<Pipeline>),
    Subshell(Rc<Code>),
    Coprocess(Str, Box<Pipeline>),
    Define(Box<tree::Word>, Rc<tree::Command>),

    Jump(Label),
    JumpIfSucceeded(Label),
    JumpIfFailed(Label),
    Negate,
    Succeed,

    // Each of these opens a block, which `Leave` closes.
    Loop {
        next: Label,
        end: Label,
        /// The jump that follows the condition of `while` or `until`, and 0 for any other loop.
        test: Label,
    },
    /// A compound command after `!`, which is a condition if `set -e` is on.
    Negation,
    Redirect {
        redirects: Box<[Redirect]>,
        end: Label,
    },
    Case {
        subject: Box<Word>,
        end: Label,
    },
    Time(Timing),
    Leave,

    /// Gives the open loop the words to run over, or jumps if its variable is not a name.
    Items {
        name: Box<Str>,
        words: Box<[Argument]>,
        end: Label,
    },
    NextItem {
        variable: Symbol,
        end: Label,
    },
    /// The same for `select`.
    NextChoice {
        variable: Symbol,
        end: Label,
    },
    /// A clause of `for ((..))`. The condition jumps to `end` if it is 0, and any clause if it fails.
    Clause {
        expression: Box<Arithmetic>,
        is_condition: bool,
        end: Label,
    },
    /// Keeps the status for the open loop to end with, and goes round.
    Repeat(Label),
    /// Jumps unless a pattern matches the subject of the open `case`.
    Match {
        patterns: Box<[PatternWord]>,
        otherwise: Label,
    },
}

pub struct Simple {
    pub assignments: Box<[Assignment]>,
    pub arguments: Box<[Argument]>,
    pub redirects: Redirects,
    /// What the command's name could mean, when it is a constant.
    pub name: Option<(Symbol, Option<BuiltinIndex>)>,
    /// Whether an argument or an assignment has a command or process substitution.
    pub waits: bool,
    /// Whether an argument is an [`Argument::Array`].
    pub has_arrays: bool,
    pub shortcut: Option<Shortcut>,
}

/// A `case` that finds its arm in one step: no pattern runs commands, and no arm ends in `;;&`.
pub struct Switch {
    pub subject: Word,
    /// Each pattern, and where its arm starts.
    pub arms: Box<[(PatternWord, Label)]>,
    pub otherwise: Label,
    pub end: Label,
}

/// The body of an arm of a long `case`. Few of those ever run, so each is compiled when it first does.
pub struct Arm {
    pub case: Rc<tree::Command>,
    pub index: usize,
    pub code: OnceCell<Rc<Code>>,
}

impl Simple {
    /// A command whose words are known.
    pub fn of_words(words: impl IntoIterator<Item = Str>) -> Self {
        let arguments = words.into_iter().map(Argument::Constant).collect();
        Self {
            assignments: [].into(),
            arguments,
            redirects: Redirects::default(),
            name: None,
            waits: false,
            has_arrays: false,
            shortcut: None,
        }
    }
}

pub struct Pipeline {
    pub stages: Box<[Rc<Code>]>,
    /// For `jobs`.
    pub source: Str,
}

/// Those of a simple command, which its process may share. Most commands have none, and that takes no memory.
#[derive(Clone, Default)]
pub struct Redirects(Option<Rc<[Redirect]>>);

impl From<Box<[Redirect]>> for Redirects {
    fn from(redirects: Box<[Redirect]>) -> Self {
        Self((!redirects.is_empty()).then(|| redirects.into()))
    }
}

impl Deref for Redirects {
    type Target = [Redirect];

    #[inline]
    fn deref(&self) -> &[Redirect] {
        self.0.as_deref().unwrap_or_default()
    }
}

pub struct Redirect {
    pub descriptor: Descriptor,
    pub operator: RedirectOperator,
    pub target: Argument,
    /// As written, for messages.
    pub source: Str,
}

pub enum Descriptor {
    Number(Fd),
    Variable(Str),
}

pub enum Test {
    Any(Box<[Test]>),
    All(Box<[Test]>),
    Not(Box<Test>),
    Unary(u8, Word),
    /// With what the operator accepts, if it compares integers.
    Binary(Word, (&'static str, Option<Orderings>), Word),
    Pattern {
        subject: Word,
        operator: &'static str,
        pattern: PatternWord,
    },
    Regex {
        subject: Word,
        regex: PatternWord<Regex>,
    },
}

impl Instruction {
    #[inline(always)]
    pub fn next_after(&self, status: i32) -> Label {
        self.after[usize::from(status != 0)] as Label
    }
}

impl Op {
    pub fn waits(&self) -> bool {
        match self {
            Self::Simple(simple) => simple.waits || !simple.redirects.is_empty(),
            Self::Assign(assignment) => assignment.waits(),
            Self::Arithmetic(expression) | Self::Clause { expression, .. } => expression.word.waits,
            Self::Test(test) => test.waits(),
            Self::Case { subject, .. } => subject.waits,
            Self::Switch(switch) => switch.subject.waits,
            Self::Items { words, .. } => words.iter().any(Argument::waits),
            Self::Match { patterns, .. } => patterns.iter().any(|pattern| pattern.word.waits),
            Self::Pipeline(_) | Self::Background(_) | Self::Subshell(_) | Self::Coprocess(..) => {
                true
            }
            Self::Redirect { .. } | Self::NextChoice { .. } => true,
            _ => false,
        }
    }
}

impl Redirect {
    /// Whether it may change `fd`, or copy it.
    pub fn involves(&self, fd: Fd) -> bool {
        use RedirectOperator::*;
        let copies = |target: &Str| decimal(target) == Some(fd.into());
        matches!(self.descriptor, Descriptor::Number(number) if number == fd)
            || (matches!(self.operator, DupInput | DupOutput)
                && !matches!(&self.target, Argument::Constant(target) if !copies(target)))
    }
}

impl Test {
    /// The operands of a test that has no others within it.
    pub fn words(&self) -> impl Iterator<Item = &Word> {
        let words = match self {
            Self::Unary(_, operand) => [Some(operand), None],
            Self::Binary(left, _, right) => [Some(left), Some(right)],
            Self::Pattern {
                subject, pattern, ..
            } => [Some(subject), Some(&pattern.word)],
            Self::Regex { subject, regex } => [Some(subject), Some(&regex.word)],
            _ => [None, None],
        };
        words.into_iter().flatten()
    }

    fn waits(&self) -> bool {
        match self {
            Self::Any(tests) | Self::All(tests) => tests.iter().any(Self::waits),
            Self::Not(inner) => inner.waits(),
            _ => self.words().any(|word| word.waits),
        }
    }
}

impl Code {
    /// The command, if this is one simple command.
    pub fn lone_simple(&self) -> Option<(&Instruction, &Simple)> {
        match &self.instructions[..] {
            [
                instruction @ Instruction {
                    op: Op::Simple(simple),
                    ..
                },
            ] => Some((instruction, simple)),
            _ => None,
        }
    }

    /// The command, if this stage was written as one simple command.
    pub fn plain_stage(&self) -> Option<&Instruction> {
        self.instructions
            .first()
            .filter(|_| self.form == Form::Plain)
    }

    /// Whether it is one command that surely sends both standard output and standard error to files.
    pub fn redirects_all_output(&self) -> bool {
        use RedirectOperator::*;
        let redirects = match &self.instructions[..] {
            [
                Instruction {
                    op: Op::Simple(simple),
                    ..
                },
            ] => &*simple.redirects,
            [
                Instruction {
                    op: Op::Redirect { redirects, end },
                    ..
                },
                rest @ ..,
            ] if *end >= rest.len() => redirects,
            _ => return false,
        };
        let (mut output, mut errors) = (false, false);
        for redirect in redirects {
            let is_constant = |text: &str| matches!(&redirect.target, Argument::Constant(target) if target == text);
            let to_file = match redirect.operator {
                DupInput | DupOutput => {
                    (output && is_constant("1")) || (errors && is_constant("2"))
                }
                _ => !["/dev/stdout", "/dev/stderr"].into_iter().any(is_constant),
            };
            match (redirect.operator, &redirect.descriptor) {
                (WriteBoth | AppendBoth, _) => (output, errors) = (to_file, to_file),
                (_, Descriptor::Number(1)) => output = to_file,
                (_, Descriptor::Number(2)) => errors = to_file,
                _ => {}
            }
        }
        output && errors
    }
}
