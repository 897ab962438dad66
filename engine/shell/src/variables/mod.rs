//! Variables: their storage and scopes.

mod place;
mod scopes;
mod symbols;

pub use place::{Key, Place, split_reference};

pub use scopes::ScopeKind;
pub use symbols::{Symbol, Symbols};

use crate::separators::Separators;
use crate::values::{Scalar, Str, Value};
use scopes::Twin;
use std::cell::{Cell, OnceCell};
use std::ffi::CString;
use std::rc::Rc;
use tellin_text::encoding::locale_is_utf8;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Attributes: u16 {
        const EXPORTED = 1;
        const READONLY = 1 << 1;
        const INTEGER = 1 << 2;
        const LOWER = 1 << 3;
        const UPPER = 1 << 4;
        const CAPITALIZED = 1 << 5;
        const REFERENCE = 1 << 6;
        const TRACED = 1 << 7;
        /// Declared, and not assigned since.
        const UNASSIGNED = 1 << 8;
        /// The shell works out the value when it is read.
        const COMPUTED = 1 << 9;
        /// A binding made for one command that is to outlast it.
        const LASTING = 1 << 10;
        /// A binding made for one script, in which `local` has named it.
        const ADOPTED = 1 << 11;
    }
}

impl Attributes {
    /// In the order that `declare` prints them.
    pub const LETTERS: [(u8, Self); 8] = [
        (b'i', Self::INTEGER),
        (b'n', Self::REFERENCE),
        (b'r', Self::READONLY),
        (b't', Self::TRACED),
        (b'x', Self::EXPORTED),
        (b'c', Self::CAPITALIZED),
        (b'l', Self::LOWER),
        (b'u', Self::UPPER),
    ];
}

#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub value: Value,
    pub attributes: Attributes,
    /// How many scopes were open when this binding was made.
    pub scope: u32,
}

impl Variable {
    pub fn exists(&self) -> bool {
        !matches!(self.value, Value::Unset) || !self.attributes.is_empty()
    }

    /// It is no array, and takes any value as it is.
    #[inline]
    pub fn is_ordinary(&self) -> bool {
        (self.attributes - Attributes::EXPORTED - Attributes::UNASSIGNED).is_empty()
            && !self.value.is_array()
    }

    #[inline]
    pub fn has(&self, attributes: Attributes) -> bool {
        self.attributes.intersects(attributes)
    }
}

const CHUNK: usize = 16;

/// The visible binding of each name sits in a slot, and the ones it hides on a stack. Copies share slots, a chunk
/// at a time, until they write.
#[derive(Clone, Default)]
pub struct Variables {
    chunks: Vec<Rc<[Variable; CHUNK]>>,
    hidden: Vec<(Symbol, Option<Variable>)>,
    /// Each open scope, and the height of `hidden` when it opened.
    scopes: Vec<(ScopeKind, usize)>,
    twins: Vec<Twin>,
    /// A bit for each switch that the shell has yet to act on.
    changed_switches: u16,
    environment: OnceCell<Rc<[CString]>>,
    /// Entries of the environment whose names no variable can have.
    pub foreign_environment: Rc<Vec<CString>>,
    separators: OnceCell<Separators>,
    utf8: Cell<Option<bool>>,
    /// Counts changes to `PATH`.
    pub path_version: u32,
    /// How far `getopts` is into a cluster of options. Assigning `OPTIND` resets it.
    pub option_offset: usize,
}

#[inline(always)]
fn prepared_slot(chunks: &mut [Rc<[Variable; CHUNK]>], symbol: Symbol) -> &mut Variable {
    &mut Rc::get_mut(&mut chunks[symbol.index() / CHUNK]).expect("the chunk is not shared")
        [symbol.index() % CHUNK]
}

impl Variables {
    #[inline(always)]
    pub fn get(&self, symbol: Symbol) -> &Variable {
        const MISSING: &Variable = &Variable {
            value: Value::Unset,
            attributes: Attributes::empty(),
            scope: 0,
        };
        self.chunks
            .get(symbol.index() / CHUNK)
            .map_or(MISSING, |chunk| &chunk[symbol.index() % CHUNK])
    }

    /// The stored text, with no regard for references or computed values.
    pub fn text(&self, symbol: Symbol) -> Option<Str> {
        self.get(symbol).value.first().map(Scalar::into_text)
    }

    /// Whoever makes the variable exported must also call [`Self::forget_environment`].
    #[inline(always)]
    pub fn edit(&mut self, symbol: Symbol) -> &mut Variable {
        self.prepare(symbol);
        prepared_slot(&mut self.chunks, symbol)
    }

    #[inline(always)]
    fn prepare(&mut self, symbol: Symbol) {
        let (chunk, slot) = (symbol.index() / CHUNK, symbol.index() % CHUNK);
        let is_ready = self.chunks.get(chunk).is_some_and(|chunk| {
            Rc::strong_count(chunk) == 1 && !chunk[slot].has(Attributes::EXPORTED)
        });
        if !is_ready || symbol.is_setting() {
            self.prepare_to_edit(symbol);
        }
    }

    /// Makes the variable's chunk this copy's own, and forgets what was derived from the variable.
    #[inline(never)]
    fn prepare_to_edit(&mut self, symbol: Symbol) {
        if symbol.is_setting() {
            self.setting_changed(symbol);
        }
        if self.chunks.len() <= symbol.index() / CHUNK {
            self.grow_to(symbol);
        }
        if Rc::make_mut(&mut self.chunks[symbol.index() / CHUNK])[symbol.index() % CHUNK]
            .has(Attributes::EXPORTED)
        {
            self.forget_environment();
        }
    }

    #[inline(always)]
    pub fn plain_slot(&mut self, symbol: Symbol) -> Option<&mut Scalar> {
        let variable =
            &mut Rc::get_mut(self.chunks.get_mut(symbol.index() / CHUNK)?)?[symbol.index() % CHUNK];
        match &mut variable.value {
            Value::Scalar(scalar) if variable.attributes.is_empty() && !symbol.is_setting() => {
                Some(scalar)
            }
            _ => None,
        }
    }

    #[cold]
    fn grow_to(&mut self, symbol: Symbol) {
        self.chunks
            .resize(symbol.index() / CHUNK + 1, Rc::default());
    }

    fn setting_changed(&mut self, symbol: Symbol) {
        self.changed_switches |= u16::from(symbol.is_switch()) << symbol.index();
        match symbol {
            Symbol::IFS => _ = self.separators.take(),
            Symbol::PATH | Symbol::EXECIGNORE => {
                self.path_version = self.path_version.wrapping_add(1)
            }
            Symbol::OPTIND => self.option_offset = 0,
            Symbol::LC_ALL | Symbol::LC_CTYPE | Symbol::LANG => {
                (self.utf8, self.separators) = Default::default()
            }
            _ => {}
        }
    }

    /// One of the switches that have been assigned, unset or uncovered since they were last taken.
    #[inline]
    pub fn take_changed_switch(&mut self) -> Option<Symbol> {
        if self.changed_switches == 0 {
            return None;
        }
        let index = self.changed_switches.trailing_zeros();
        self.changed_switches &= !(1 << index);
        Some(Symbol::from_index(index as usize))
    }

    /// What `build` gave, until something exported changes.
    pub fn environment(&self, build: impl FnOnce() -> Rc<[CString]>) -> Rc<[CString]> {
        self.environment.get_or_init(build).clone()
    }

    pub fn forget_environment(&mut self) {
        self.environment.take();
    }

    /// Swaps the visible binding.
    #[inline]
    pub fn replace(&mut self, symbol: Symbol, variable: Variable) -> Variable {
        if variable.has(Attributes::EXPORTED) {
            self.forget_environment();
        }
        std::mem::replace(self.edit(symbol), variable)
    }

    pub fn add_attributes(&mut self, symbol: Symbol, attributes: Attributes) {
        self.edit(symbol).attributes |= attributes;
        if attributes.contains(Attributes::EXPORTED) {
            self.forget_environment();
        }
    }

    pub fn all(&self) -> impl Iterator<Item = (Symbol, &Variable)> {
        let slots = self
            .chunks
            .iter()
            .flat_map(|chunk| chunk.iter())
            .enumerate();
        let existing = slots.filter(|(_, variable)| variable.exists());
        let named = existing.map(|(index, variable)| (Symbol::from_index(index), variable));
        named.filter(|(symbol, _)| self.twins.iter().all(|one| one.twin != *symbol))
    }

    #[inline]
    pub fn separators(&self) -> &Separators {
        self.separators
            .get_or_init(|| Separators::new(self.text(Symbol::IFS), self.utf8()))
    }

    /// Whether the locale's characters are UTF-8, rather than bytes.
    #[inline]
    pub fn utf8(&self) -> bool {
        self.utf8.get().unwrap_or_else(|| {
            let utf8 = locale_is_utf8(|name| self.text(Symbol::known(name)?));
            self.utf8.set(Some(utf8));
            utf8
        })
    }
}
