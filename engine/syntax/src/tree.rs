//! What the parser produces.

use smallvec::SmallVec;
use std::cell::OnceCell;
use std::rc::Rc;
use tellin_text::Str;

#[derive(Debug, Default)]
pub struct List(pub Vec<Chain>);

/// Pipelines joined by `&&` and `||`.
#[derive(Debug)]
pub struct Chain {
    pub first: Pipeline,
    pub rest: Vec<(Connector, Pipeline)>,
    pub background: bool,
    /// A newline follows it, with no `;` or `&` before that.
    pub ends_line: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connector {
    And,
    Or,
}

#[derive(Debug)]
pub struct Pipeline {
    pub negated: bool,
    pub timed: Option<Timing>,
    /// Empty after a lone `!` or `time`.
    pub stages: SmallVec<[Rc<Command>; 1]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Default,
    Posix,
}

#[derive(Debug)]
pub struct Command {
    pub kind: CommandKind,
    pub redirects: Vec<Redirect>,
    pub line: u32,
}

#[derive(Debug)]
pub enum CommandKind {
    /// The first `assignments` words are assignments.
    Simple {
        words: Vec<Word>,
        assignments: usize,
    },
    Group(List),
    Subshell(List),
    If {
        branches: Vec<(List, List)>,
        otherwise: Option<List>,
    },
    While {
        until: bool,
        condition: List,
        body: List,
    },
    /// Without `words` it runs over the positional parameters.
    For {
        select: bool,
        name: Vec<u8>,
        words: Option<Vec<Word>>,
        body: List,
    },
    ArithmeticFor {
        clauses: Box<[Word; 3]>,
        body: List,
    },
    Case {
        subject: Word,
        arms: Vec<CaseArm>,
    },
    Arithmetic(Word),
    Test(Test),
    Function {
        name: Word,
        body: Rc<Command>,
    },
    Coprocess {
        name: Vec<u8>,
        body: Rc<Command>,
    },
}

#[derive(Debug)]
pub struct CaseArm {
    pub patterns: Vec<Word>,
    pub body: List,
    pub end: CaseEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaseEnd {
    /// `;;`
    Break,
    /// `;&`
    FallThrough,
    /// `;;&`
    Retest,
}

/// The inside of `[[ ]]`.
#[derive(Debug)]
pub enum Test {
    Any(Vec<Test>),
    All(Vec<Test>),
    Not(Box<Test>),
    Group(Box<Test>),
    /// The letter of the operator, and its operand.
    Unary(u8, Word),
    Binary(Word, &'static str, Word),
}

#[derive(Debug)]
pub struct Redirect {
    pub descriptor: Descriptor,
    pub operator: RedirectOperator,
    /// For a here document, its delimiter.
    pub target: Word,
    /// Filled in when the parser reaches the end of the line.
    pub document: Option<Rc<OnceCell<Word>>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Descriptor {
    Default,
    Number(i32),
    /// `{name}>file`
    Variable(Vec<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RedirectOperator {
    Read,
    Write,
    Clobber,
    Append,
    ReadWrite,
    DupInput,
    DupOutput,
    WriteBoth,
    AppendBoth,
    HereDocument,
    HereDocumentTabs,
    HereString,
}

impl RedirectOperator {
    /// Longer spellings come before their prefixes.
    pub(crate) const SPELLINGS: [(&str, Self); 12] = [
        ("<<<", Self::HereString),
        ("<<-", Self::HereDocumentTabs),
        ("<<", Self::HereDocument),
        ("<&", Self::DupInput),
        ("<>", Self::ReadWrite),
        ("<", Self::Read),
        (">>", Self::Append),
        (">&", Self::DupOutput),
        (">|", Self::Clobber),
        (">", Self::Write),
        ("&>>", Self::AppendBoth),
        ("&>", Self::WriteBoth),
    ];

    pub fn spelling(self) -> &'static str {
        Self::SPELLINGS
            .iter()
            .find(|entry| entry.1 == self)
            .map_or("", |entry| entry.0)
    }

    pub fn default_descriptor(self) -> i32 {
        i32::from(!self.spelling().starts_with('<'))
    }
}

#[derive(Clone, Debug)]
pub struct Word(Form);

/// Most words are short plain text, and take no memory but their own.
#[derive(Clone, Debug)]
enum Form {
    Plain(Part),
    Composite(Box<(Vec<Part>, Str)>),
}

#[derive(Clone, Debug)]
pub enum Part {
    /// Text with no quoting of its own.
    Literal(Str),
    /// Text in single quotes or after a backslash.
    Quoted(Str),
    DoubleQuoted(Vec<Part>),
    /// `$name` or `${name}`, which needs no memory of its own.
    Named(Str),
    /// Any other `${..}`.
    Parameter(Rc<Parameter>),
    Substitution(Rc<List>),
    /// The text between backquotes, unescaped, and its line. Bash finds faults in it only when it runs.
    Backquoted(Vec<u8>, u32),
    Arithmetic(Vec<Part>),
    /// `<(..)`, or `>(..)` when `writing`.
    Process {
        writing: bool,
        body: Rc<List>,
    },
    /// The `(..)` of an array assignment.
    Array(Rc<[Word]>),
    /// Fails with this message when expanded.
    Invalid(Vec<u8>),
}

#[derive(Debug)]
pub struct Parameter {
    pub name: Str,
    pub subscript: Option<Subscript>,
    /// `${!name}`
    pub indirect: bool,
    pub operation: Operation,
}

#[derive(Debug)]
pub enum Subscript {
    /// `[@]`, or `[*]` when `joined`.
    All {
        joined: bool,
    },
    Key(Vec<Part>),
}

#[derive(Debug)]
pub enum Operation {
    Value,
    Length,
    /// `${!prefix@}`, or `${!prefix*}` when `joined`.
    Names {
        joined: bool,
    },
    /// `${!name[@]}`
    Keys,
    /// `operator` is one of `-=?+`. With `colon`, an empty value counts as unset.
    Default {
        operator: u8,
        colon: bool,
        word: Vec<Part>,
    },
    Strip {
        suffix: bool,
        longest: bool,
        pattern: Vec<Part>,
    },
    Replace {
        scope: ReplaceScope,
        pattern: Vec<Part>,
        replacement: Vec<Part>,
    },
    Slice {
        offset: Vec<Part>,
        length: Option<Vec<Part>>,
    },
    /// `operator` is one of `^,~`.
    Case {
        operator: u8,
        all: bool,
        pattern: Vec<Part>,
    },
    /// The letter after `@`.
    Transform(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplaceScope {
    First,
    All,
    Prefix,
    Suffix,
}

impl Part {
    /// The name of the parameter that it expands.
    pub fn parameter_name(&self) -> Option<&Str> {
        match self {
            Self::Named(name) => Some(name),
            Self::Parameter(parameter) => Some(&parameter.name),
            _ => None,
        }
    }
}

impl From<Parameter> for Part {
    #[inline]
    fn from(parameter: Parameter) -> Self {
        match (
            &parameter.subscript,
            parameter.indirect,
            &parameter.operation,
        ) {
            (None, false, Operation::Value) => Self::Named(parameter.name),
            _ => Self::Parameter(Rc::new(parameter)),
        }
    }
}

impl Word {
    pub fn new(mut parts: Vec<Part>, source: &[u8]) -> Self {
        match &parts[..] {
            [Part::Literal(text)] if **text == *source => Self(Form::Plain(parts.remove(0))),
            _ => Self(Form::Composite(Box::new((parts, source.into())))),
        }
    }

    pub(crate) fn from_literal(text: &[u8]) -> Self {
        Self(Form::Plain(Part::Literal(text.into())))
    }

    #[inline]
    pub fn parts(&self) -> &[Part] {
        match &self.0 {
            Form::Plain(part) => std::slice::from_ref(part),
            Form::Composite(composite) => &composite.0,
        }
    }

    pub(crate) fn into_parts(self) -> Vec<Part> {
        match self.0 {
            Form::Plain(part) => vec![part],
            Form::Composite(composite) => composite.0,
        }
    }

    /// As it was written.
    #[inline]
    pub fn source(&self) -> &[u8] {
        match &self.0 {
            Form::Plain(_) => self.literal().unwrap_or_default(),
            Form::Composite(composite) => &composite.1,
        }
    }

    /// The same from `start` on, which shares its storage.
    pub fn source_from(&self, start: usize) -> Str {
        match &self.0 {
            Form::Plain(Part::Literal(text)) => text.part(&text[start..]),
            Form::Plain(_) => Str::EMPTY,
            Form::Composite(composite) => composite.1.part(&composite.1[start..]),
        }
    }

    /// The text of a word that has no quotes and no expansions.
    #[inline]
    pub fn literal(&self) -> Option<&[u8]> {
        match self.parts() {
            [Part::Literal(text)] => Some(text),
            _ => None,
        }
    }
}

impl Default for Word {
    fn default() -> Self {
        Self::new(Vec::new(), b"")
    }
}
