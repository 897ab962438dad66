//! Names of variables and functions, as small numbers.

use crate::values::{Map, Str};
use std::cell::RefCell;
use tellin_text::bytes::two_words;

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
    /// By their [`packed`] form, which is quicker to hash and to compare.
    short_names: RefCell<Map<u128, Symbol>>,
    long_names: RefCell<Map<Str, Symbol>>,
}

/// A name and its length as one number, if they fit.
#[inline(always)]
fn packed(name: &[u8]) -> Option<u128> {
    let (low, high) = (name.len() < 16).then(|| two_words(name))?;
    Some(u128::from(high | (name.len() as u64) << 56) << 64 | u128::from(low))
}

impl Symbols {
    pub fn new() -> Self {
        const ROOM: usize = 200;
        let symbols = Self {
            names: Vec::with_capacity(ROOM).into(),
            short_names: Map::with_capacity_and_hasher(ROOM, Default::default()).into(),
            long_names: RefCell::default(),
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
        match packed(name) {
            Some(key) => self.short_names.borrow().get(&key).copied(),
            None => self.long_names.borrow().get(name).copied(),
        }
    }

    #[inline]
    pub fn intern(&self, name: &[u8]) -> Symbol {
        self.find(name).unwrap_or_else(|| self.add(name.into()))
    }

    #[inline(never)]
    fn add(&self, name: Str) -> Symbol {
        let mut names = self.names.borrow_mut();
        let symbol = Symbol::from_index(names.len());
        match packed(&name) {
            Some(key) => self.short_names.borrow_mut().insert(key, symbol),
            None => self.long_names.borrow_mut().insert(name.clone(), symbol),
        };
        names.push(name);
        symbol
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
