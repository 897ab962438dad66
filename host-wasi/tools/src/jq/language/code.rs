//! What a filter compiles to.
//!
//! An instruction turns the current value into the next. One that has further results leaves a *choice*, and the machine
//! returns to the latest choice whenever it runs out of results. Each call has a frame of slots, and no two variables or
//! intermediate values share a slot, so a choice finds them as it left them.

use crate::jq::builtins::Native;
use crate::jq::operators::Operator;
use crate::jq::value::Value;

/// An index into [`Program::code`].
pub type Target = usize;
/// An index into the current frame.
pub type Slot = usize;

/// A slot or a parameter of the frame that is `hops` definitions further out.
#[derive(Clone, Copy)]
pub struct Address {
    pub hops: usize,
    pub slot: Slot,
}

#[derive(Clone)]
pub enum Operand {
    Constant(Value),
    Variable(Address),
    /// Read only once, and so moved out unless a choice may read it again.
    Temporary(Slot),
    /// What a loop has gathered. Reading it leaves null.
    State(Slot),
}

impl Operand {
    /// The same, for a reading that is not its last.
    pub fn kept(&self) -> Self {
        if let Self::Temporary(slot) = *self {
            Self::Variable(Address { hops: 0, slot })
        } else {
            self.clone()
        }
    }
}

/// Something to call.
#[derive(Clone, Copy)]
pub enum Callee {
    /// An index into [`Program::functions`], and how far out it was defined. The built-in ones see no frame.
    Function {
        index: usize,
        hops: Option<usize>,
    },
    Parameter(Address),
}

/// What only the caller of the machine can do. It is given the current value, and answers with the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Request {
    /// An array of the next input, which is empty at the end.
    Input,
    FileName,
    LineNumber,
    Now,
    /// Write the string to standard error.
    Report,
    /// Exit with the number as the status.
    Halt,
}

pub enum Instruction {
    Load(Operand),
    /// Copies the value into the slot.
    Save(Slot),
    /// Moves it there.
    Store(Slot),

    // Between these pairs nothing is added to the path.
    /// Saves the value, to compute something else from it.
    Enter(Slot),
    /// Stores what was computed, and takes up the saved value.
    Leave {
        saved: Slot,
        result: Slot,
    },
    /// Takes up the saved value, and jumps if the truth of what was computed is `when`.
    Branch {
        saved: Slot,
        when: bool,
        to: Target,
    },
    Aside,
    Rejoin,

    Operate(Operator, Operand),
    Native(Native, Box<[Operand]>),
    Object(Box<[(Operand, Operand)]>),
    Ask(Request),
    Index {
        key: Operand,
        is_optional: bool,
    },
    Iterate {
        is_optional: bool,
    },
    GetPath(Operand),
    Range(Box<[Operand]>),

    Jump(Target),
    /// Leaves a choice to go there with this value.
    Fork(Target),
    /// Leaves a choice to go there with null.
    Finally(Target),
    Backtrack,
    /// Adds the value to the array in the slot, and backtracks.
    Append(Slot),
    /// Puts null in the slot, and notes there how many choices there are.
    Mark(Slot),
    /// Drops the choices since the mark.
    Cut(Slot),
    /// Backtracks from false or null. Any other value disarms the first choice since the mark.
    Keep(Slot),
    Try(Target),
    EndTry,
    NewLabel(Slot),
    /// Backtracks if the value is that label, and otherwise raises it.
    CatchBreak(Slot),
    Raise,

    BeginPath,
    EndPath,
    /// Starts on the next path of an update and leaves a choice for when it has no result, or ends the update.
    NextPath {
        update: Update,
        on_empty: Target,
        on_end: Target,
    },
    /// Puts the value at the path, and drops the choices since `NextPath`.
    SetPath(Update),
    /// Notes that the path is to be deleted.
    DropPath(Update),

    Call(Callee, Box<[Callee]>),
    Return,
}

/// The slots of `|=`.
#[derive(Clone, Copy)]
pub struct Update {
    pub root: Slot,
    pub paths: Slot,
    /// How many of the paths have been started on.
    pub count: Slot,
    pub doomed: Slot,
}

#[derive(Clone, Copy, Default)]
pub struct Function {
    pub entry: Target,
    pub slots: usize,
}

#[derive(Default)]
pub struct Program {
    pub code: Vec<Instruction>,
    /// The first is the filter itself.
    pub functions: Vec<Function>,
}
