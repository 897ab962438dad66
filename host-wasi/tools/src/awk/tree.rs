//! A parsed program. Chains are flat, so that only real nesting makes the tree deep.

/// Each has less than the one before.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Gnu,
    Traditional,
    Posix,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

/// How a stream is opened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Redirect {
    Read,
    FromCommand,
    Write,
    Append,
    ToCommand,
}

pub enum Expr {
    Number(f64),
    Text(Vec<u8>),
    Regex(Vec<u8>),
    Variable(String),
    Field(Box<Expr>),
    /// An array and its subscripts.
    Element(Box<Expr>, Vec<Expr>),
    /// What stood in parentheses.
    Group(Vec<Expr>),
    Assign(Box<Expr>, Option<Arithmetic>, Box<Expr>),
    /// `x++` or `x--`, with the step.
    Postfix(Box<Expr>, i8),
    Choose(Box<[Expr; 3]>),
    /// `||` if the flag is set, else `&&`.
    Logical(bool, Vec<Expr>),
    Not(Box<Expr>),
    /// Subscripts and an array.
    In(Box<Expr>, Box<Expr>),
    Matches(Box<Expr>, Box<Expr>),
    Compare(Comparison, Box<Expr>, Box<Expr>),
    Concat(Vec<Expr>),
    Chain(Box<Expr>, Vec<(Arithmetic, Expr)>),
    Call(String, Vec<Expr>),
    /// `@name(...)`, with the variable that holds the function's name.
    IndirectCall(Box<Expr>, Vec<Expr>),
    Getline(Option<(Redirect, Box<Expr>)>, Option<Box<Expr>>),
}

impl Expr {
    pub fn is_assignable(&self) -> bool {
        matches!(self, Self::Variable(_) | Self::Field(_) | Self::Element(..))
    }

    pub fn record() -> Self {
        Self::Field(Box::new(Self::Number(0.0)))
    }
}

pub enum Stmt {
    Expr(Expr),
    Print {
        formatted: bool,
        values: Vec<Expr>,
        to: Option<(Redirect, Expr)>,
    },
    Block(Block),
    /// The branches, then what follows the last `else`.
    If(Vec<(Expr, Block)>, Block),
    Loop {
        test_first: bool,
        condition: Option<Expr>,
        step: Block,
        body: Block,
    },
    ForIn {
        key: Expr,
        array: Expr,
        body: Block,
    },
    /// The subject, and the cases. `default` has no label.
    Switch(Expr, Vec<(Option<Expr>, Block)>),
    Break,
    Continue,
    Next,
    NextFile,
    Exit(Option<Expr>),
    Return(Option<Expr>),
    Delete(Expr),
}

/// Statements with their line numbers.
pub type Block = Vec<(u32, Stmt)>;

pub struct Rule {
    pub line: u32,
    pub pattern: Option<Expr>,
    pub range_end: Option<Expr>,
    pub action: Block,
}

pub struct Function {
    pub line: u32,
    pub name: String,
    pub parameters: Vec<String>,
    pub body: Block,
}

#[derive(Default)]
pub struct Tree {
    pub begin: Block,
    pub begin_file: Block,
    pub rules: Vec<Rule>,
    pub end_file: Block,
    pub end: Block,
    pub functions: Vec<Function>,
    /// Whether there is more than `BEGIN` and functions.
    pub reads_input: bool,
    pub dialect: Dialect,
    /// Each with its line.
    pub warnings: Vec<(u32, String)>,
}
