//! Keeps the code of short scripts that `eval`, `source` and traps run again and again.

use crate::code::Code;
use crate::values::Str;
use std::hash::BuildHasher;
use std::rc::Rc;

const SLOTS: usize = 4096;

const LONGEST_TEXT: usize = 256;

/// Most scripts run fewer in all, and are spared the table.
const WARM_UP: u32 = 64;

#[derive(Clone, Default)]
struct Slot {
    hash: u32,
    /// Filled when the same hash comes twice running, so that text which never repeats is never kept.
    kept: Option<Box<(Str, Circumstances, Rc<Code>)>>,
}

/// What the code depends on besides its text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Circumstances {
    pub first_line: u32,
    pub extglob: bool,
    pub extquote: bool,
    pub utf8: bool,
}

#[derive(Default)]
pub struct Recall {
    uses: u32,
    slots: Vec<Slot>,
}

pub enum Recalled {
    Code(Rc<Code>),
    /// It is worth keeping, in this place.
    Familiar(Vacancy),
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Vacancy {
    index: usize,
    circumstances: Circumstances,
}

impl Recall {
    pub fn look_up(&mut self, text: &[u8], circumstances: Circumstances) -> Recalled {
        self.uses = self.uses.saturating_add(1);
        if text.len() > LONGEST_TEXT || self.uses < WARM_UP {
            return Recalled::Unknown;
        }
        self.slots.resize(SLOTS, Slot::default());
        let hash = foldhash::fast::FixedState::default().hash_one((text, circumstances));
        let (index, hash) = (hash as usize % SLOTS, (hash >> 32) as u32);
        let slot = &mut self.slots[index];
        match slot.kept.as_deref() {
            Some((known, same, code)) if **known == *text && *same == circumstances => {
                Recalled::Code(code.clone())
            }
            _ if std::mem::replace(&mut slot.hash, hash) == hash => Recalled::Familiar(Vacancy {
                index,
                circumstances,
            }),
            _ => Recalled::Unknown,
        }
    }

    pub fn keep(&mut self, vacancy: Vacancy, text: &[u8], code: &Rc<Code>) {
        self.slots[vacancy.index].kept =
            Some(Box::new((text.into(), vacancy.circumstances, code.clone())));
    }
}
