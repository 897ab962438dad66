//! A compiled script: a flat list of commands, in which blocks and branches are jumps.

use super::substitute::Substitution;
use crate::text::tr::passes::Translation;
use std::rc::Rc;
use tellin_text::regex::Regex;

/// `None` stands for the last one that was used.
pub type Search = Option<Rc<Regex>>;

pub enum Address {
    Line(u64),
    /// `first~step`
    Step(u64, u64),
    Last,
    Matching(Search),
    /// `,+N`
    Further(u64),
    /// `,~N`
    Multiple(u64),
}

pub enum Transliteration {
    Bytes(Box<Translation>),
    /// The first pair for a character counts.
    Characters(Vec<(Vec<u8>, Vec<u8>)>),
}

impl Transliteration {
    pub fn new(pairs: Vec<(Vec<u8>, Vec<u8>)>) -> Self {
        let mut map = std::array::from_fn(|byte| byte as u8);
        for (from, to) in pairs.iter().rev() {
            match (&from[..], &to[..]) {
                (&[from @ ..0x80], &[to]) => map[usize::from(from)] = to,
                _ => return Self::Characters(pairs),
            }
        }
        Self::Bytes(Box::new(Translation::new(map)))
    }
}

pub enum Action {
    /// Where to go if the addresses do not match.
    Block(usize),
    /// `b`, or with a condition `t` and `T`.
    Branch(Option<bool>, usize),
    Append(Vec<u8>),
    Insert(Vec<u8>),
    Change(Vec<u8>),
    Substitute(Box<Substitution>),
    Transliterate(Transliteration),
    Quit {
        print: bool,
        status: i32,
    },
    List(Option<u64>),
    ReadFile(Vec<u8>),
    /// An index into [`Script::inputs`].
    ReadLine(usize),
    /// An index into [`Script::outputs`].
    Write {
        file: usize,
        first_line: bool,
    },
    Execute(Vec<u8>),
    /// One of `= d D F g G h H n N p P x z`.
    Plain(u8),
}

pub struct Command {
    pub first: Option<Address>,
    pub last: Option<Address>,
    pub negated: bool,
    pub action: Action,
}

#[derive(Default)]
pub struct Script {
    pub commands: Vec<Command>,
    pub inputs: Vec<Vec<u8>>,
    pub outputs: Vec<Vec<u8>>,
}
