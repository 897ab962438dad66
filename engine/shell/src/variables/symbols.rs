//! Names of variables and functions, as small numbers.

use crate::values::{Map, Str};
use std::cell::RefCell;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symbol(u32);

macro_rules! known_symbols {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Known { $($name,)* }

        impl Symbol {
            $(pub const $name: Self = Self(Known::$name as u32);)*
        }

        const KNOWN_NAMES: &[&str] = &[$(stringify!($name),)*];
    };
}

known_symbols! {
    // What the shell derives settings from.
    IFS LANG PATH EXECIGNORE OPTIND
    // The same, and it acts as soon as they change.
    LC_ALL LC_CTYPE POSIXLY_CORRECT IGNOREEOF GLOBIGNORE BASH_COMPAT BASH_XTRACEFD
    // What it computes when read.
    RANDOM SRANDOM SECONDS LINENO EPOCHSECONDS EPOCHREALTIME BASHPID BASH_SUBSHELL BASH_COMMAND BASH_ARGV0
    FUNCNAME BASH_SOURCE BASH_LINENO BASH_ARGC BASH_ARGV PIPESTATUS DIRSTACK BASH_ALIASES BASH_CMDS SHELLOPTS BASHOPTS
    GROUPS BASH UID EUID HOSTNAME HOSTTYPE OSTYPE MACHTYPE BASH_VERSINFO HISTCMD LAST_ARGUMENT
    // The rest.
    HOME PWD OLDPWD CDPATH OPTARG OPTERR REPLY BASH_REMATCH PS3 PS4 TZ TIMEFORMAT TMOUT SHLVL
    FUNCNEST COMMAND_NOT_FOUND_HANDLE
}

impl Symbol {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    /// One of those that every shell has.
    pub fn known(name: &str) -> Option<Self> {
        KNOWN_NAMES
            .iter()
            .position(|known| *known == name)
            .map(Self::from_index)
    }

    #[inline]
    pub fn is_setting(self) -> bool {
        self <= Self::BASH_XTRACEFD
    }

    #[inline]
    pub fn is_switch(self) -> bool {
        (Self::LC_ALL..=Self::BASH_XTRACEFD).contains(&self)
    }

    pub fn computed() -> impl Iterator<Item = Self> {
        (Self::RANDOM.0..=Self::LAST_ARGUMENT.0).map(Self)
    }
}

/// Only grows, so a shell and its copies share one.
pub struct Symbols {
    names: RefCell<Vec<Str>>,
    numbers: RefCell<Map<Str, Symbol>>,
}

impl Symbols {
    pub fn new() -> Self {
        const ROOM: usize = 200;
        let numbers = Map::with_capacity_and_hasher(ROOM, Default::default());
        let symbols = Self {
            names: Vec::with_capacity(ROOM).into(),
            numbers: numbers.into(),
        };
        for &name in KNOWN_NAMES {
            let name = match name {
                "LAST_ARGUMENT" => "_",
                "COMMAND_NOT_FOUND_HANDLE" => "command_not_found_handle",
                _ => name,
            };
            symbols.intern(name.as_bytes());
        }
        symbols
    }

    pub fn find(&self, name: &[u8]) -> Option<Symbol> {
        // Two short strings compare as words, with no call.
        self.numbers.borrow().get(&Str::from(name)).copied()
    }

    pub fn intern(&self, name: &[u8]) -> Symbol {
        self.find(name).unwrap_or_else(|| {
            let (mut names, name) = (self.names.borrow_mut(), Str::from(name));
            let symbol = Symbol::from_index(names.len());
            self.numbers.borrow_mut().insert(name.clone(), symbol);
            names.push(name);
            symbol
        })
    }

    /// A second symbol of the same name, which no script can refer to.
    pub fn twin(&self, symbol: Symbol) -> Symbol {
        let name = self.name(symbol);
        let twin = self.intern(&[&name, &b"\0"[..]].concat());
        self.names.borrow_mut()[twin.index()] = name;
        twin
    }

    pub fn name(&self, symbol: Symbol) -> Str {
        self.names.borrow()[symbol.index()].clone()
    }
}
