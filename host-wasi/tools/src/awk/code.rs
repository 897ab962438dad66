//! A compiled program: flat instructions for a stack machine, with every name resolved to a slot.

use super::tree::{Arithmetic, Comparison, Dialect, Redirect};
use super::value::{Map, Value};

/// The globals that awk itself uses, in the order of their slots.
pub mod slot {
    pub const NAMES: &str = "NF FS RS IGNORECASE FPAT FIELDWIDTHS OFS CONVFMT \
        NR FNR ORS OFMT SUBSEP RSTART RLENGTH RT FILENAME ARGIND ARGC ARGV ENVIRON PROCINFO ERRNO";
    /// Those that only gawk has.
    pub const GNU: [u32; 7] = [IGNORECASE, FPAT, FIELDWIDTHS, RT, ARGIND, PROCINFO, ERRNO];
    pub const NF: u32 = 0;
    pub const FS: u32 = 1;
    pub const RS: u32 = 2;
    pub const IGNORECASE: u32 = 3;
    pub const FPAT: u32 = 4;
    pub const FIELDWIDTHS: u32 = 5;
    pub const OFS: u32 = 6;
    /// The last of those whose assignment has an effect.
    pub const CONVFMT: u32 = 7;
    pub const NR: u32 = 8;
    pub const FNR: u32 = 9;
    pub const ORS: u32 = 10;
    pub const OFMT: u32 = 11;
    pub const SUBSEP: u32 = 12;
    pub const RSTART: u32 = 13;
    pub const RLENGTH: u32 = 14;
    pub const RT: u32 = 15;
    pub const FILENAME: u32 = 16;
    pub const ARGIND: u32 = 17;
    pub const ARGC: u32 = 18;
    pub const ARGV: u32 = 19;
    pub const ENVIRON: u32 = 20;
    pub const PROCINFO: u32 = 21;
    pub const ERRNO: u32 = 22;
}

/// Something that holds a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Global(u32),
    Local(u32),
    /// A global whose assignment has an effect.
    Special(u32),
    /// Its number is on the stack.
    Field,
    /// The array and the subscript are on the stack.
    Element,
}

impl Place {
    pub fn global(index: u32) -> Self {
        if index <= slot::CONVFMT {
            Self::Special(index)
        } else {
            Self::Global(index)
        }
    }

    /// How many values on the stack belong to it.
    pub fn operands(self) -> usize {
        match self {
            Self::Field => 1,
            Self::Element => 2,
            _ => 0,
        }
    }
}

const GNU_FUNCTIONS: &str = "patsplit gensub strtonum and or xor lshift rshift compl systime strftime mktime asort \
    asorti isarray typeof";

macro_rules! builtins {
    ($($variant:ident $name:literal $least:literal $kinds:literal,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Builtin { $($variant),* }

        impl Builtin {
            /// With the least number of arguments, and a letter for each that it may have: `v` a value, `r` a value or
            /// a pattern, `a` an array, `p` a place. `*` stands for any number of values.
            pub fn named(name: &str, dialect: Dialect) -> Option<(Self, usize, &'static [u8])> {
                if dialect != Dialect::Gnu && GNU_FUNCTIONS.split(' ').any(|added| added == name) {
                    return None;
                }
                match name { $($name => Some((Self::$variant, $least, $kinds.as_bytes())),)* _ => None }
            }
        }
    };
}

builtins! {
    Length "length" 0 "v", Substr "substr" 2 "vvv", Index "index" 2 "vv", Split "split" 2 "vara",
    Patsplit "patsplit" 2 "vara", Sub "sub" 2 "rvp", Gsub "gsub" 2 "rvp", Gensub "gensub" 3 "rvvv",
    Match "match" 2 "vra", Sprintf "sprintf" 1 "*", Tolower "tolower" 1 "v", Toupper "toupper" 1 "v",
    Int "int" 1 "v", Sqrt "sqrt" 1 "v", Log "log" 1 "v", Exp "exp" 1 "v", Sin "sin" 1 "v", Cos "cos" 1 "v",
    Atan2 "atan2" 2 "vv", Rand "rand" 0 "", Srand "srand" 0 "v", Strtonum "strtonum" 1 "v",
    And "and" 2 "*", Or "or" 2 "*", Xor "xor" 2 "*", Lshift "lshift" 2 "vv", Rshift "rshift" 2 "vv",
    Compl "compl" 1 "v", Systime "systime" 0 "", Strftime "strftime" 0 "vvv", Mktime "mktime" 1 "vv",
    Asort "asort" 1 "aav", Asorti "asorti" 1 "aav", Isarray "isarray" 1 "v", Typeof "typeof" 1 "v",
    System "system" 1 "v", Close "close" 1 "v", Fflush "fflush" 0 "v",
}

/// An index into [`Program::ops`].
pub type Address = u32;

/// A place's operands lie under the instruction's other ones. `keep` says whether the result is pushed.
#[derive(Clone, Copy)]
pub enum Op {
    Number(f64),
    Constant(u32),
    Load(Place),
    /// Like `Load`, and the value may be an array.
    LoadAny(Place),
    /// Like `LoadAny`, for a function's argument: an unset place gives a [`Value::Alias`].
    LoadArgument(Place),
    /// Makes the place an array if it is unset.
    LoadArray(Place),
    LoadField(u32),
    /// For arithmetic, which has no use for the text.
    LoadFieldNumber(u32),
    Store {
        place: Place,
        keep: bool,
    },
    Update {
        place: Place,
        operator: Arithmetic,
        keep: bool,
    },
    /// The result is the old value.
    Step {
        place: Place,
        by: i8,
        keep: bool,
    },
    /// `x = x ...` as a statement, with `x` and the other parts on the stack.
    Append(Place, u32),
    /// The value on top, that of a watched expression, is about to be used as a number.
    NoteNumber(u32),
    /// Makes the value on top plain text, if it was.
    TextIfNoted(u32),
    /// Brings a place into being, whether or not it is then assigned. Its operands stay.
    Create(Place),
    Pop,
    /// Pops this many values from under the top one.
    PopUnder(u32),
    Copy,
    Arithmetic(Arithmetic),
    ArithmeticWith(Arithmetic, f64),
    Compare(Comparison),
    Not,
    Concat(u32),
    /// Joins subscripts with `SUBSEP`.
    Subscript(u32),
    Matches,
    RecordMatches(u32),
    In,
    Delete,
    Clear,
    Jump(Address),
    JumpIf(bool, Address),
    CompareJump(Comparison, bool, Address),
    StartKeys,
    /// Pushes the next key, or jumps.
    NextKey(Address),
    EndKeys,
    Call {
        function: u32,
        given: u32,
    },
    /// The function's name lies above this many arguments.
    CallNamed(u32),
    Return,
    Builtin(Builtin, u32),
    Substitute {
        place: Place,
        all: bool,
    },
    Print {
        formatted: bool,
        count: u32,
        to: Option<Redirect>,
    },
    /// If there is a record, pushes it and true; otherwise the result and false.
    Getline(Option<Redirect>),
    /// Moves the top value above the place's operands, which were pushed after it.
    Lift(u32),
    /// Pushes whether an input file is open.
    HasInput,
    /// Opens the next input file, or jumps.
    OpenInput(Address),
    /// Reads a record, or jumps at the end of the file.
    ReadRecord(Address),
    CloseInput,
    /// Leaves every function and loop, and jumps.
    Unwind(Address),
    /// Runs the `END` rules at this address, unless it is in them.
    Exit(Address),
    SetStatus,
    Enter(Phase),
    /// A fatal error, whose message is on the stack.
    Refuse,
    Halt,
}

/// Which rules are running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Begin,
    Records,
    End,
}

pub struct Program {
    pub ops: Vec<Op>,
    /// The source line of each instruction.
    pub lines: Vec<u32>,
    pub constants: Vec<Value>,
    pub patterns: Vec<Vec<u8>>,
    /// Where each starts, and how many parameters it has.
    pub functions: Map<String, (Address, u32)>,
    pub globals: Map<String, ()>,
    pub dialect: Dialect,
    /// Whether it has `BEGINFILE` or `ENDFILE`, and so goes from file to file by its own instructions.
    pub has_file_rules: bool,
    pub warnings: Vec<(u32, String)>,
}
