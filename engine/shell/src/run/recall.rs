//! Keeps the code of short scripts that `eval`, `source` and traps run again and again.

use crate::Shell;
use crate::compile::Code;
use crate::options::Opt;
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
    kept: Option<Box<(Str, Setting, Rc<Code>)>>,
}

/// What the code depends on besides its text: its first line, `extglob`, `extquote` and the locale.
type Setting = (u32, [bool; 3]);

#[derive(Default)]
pub struct Recall {
    uses: u32,
    slots: Vec<Slot>,
}

pub enum Recalled {
    Code(Rc<Code>),
    /// It is worth keeping, in this place.
    Familiar(Place),
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Place(usize, Setting);

impl Shell {
    pub(super) fn recall(&mut self, text: &[u8], line: u32) -> Recalled {
        // Whether `<` and `>` redirect depends on which functions there are.
        let reading_may_vary = (self.options.has(Opt::EXPAND_ALIASES) && !self.aliases.is_empty())
            || [Opt::VERBOSE, Opt::NOEXEC, Opt::KEYWORD]
                .iter()
                .any(|&option| self.options.has(option))
            || text.len() > LONGEST_TEXT
            || text.iter().any(|byte| matches!(byte, b'<' | b'>'));
        let setting = (
            line,
            [
                self.options.has(Opt::EXTGLOB),
                self.options.has(Opt::EXTQUOTE),
                self.variables.utf8(),
            ],
        );
        let recall = &mut self.scratch.recall;
        recall.uses = recall.uses.saturating_add(1);
        if reading_may_vary || recall.uses < WARM_UP {
            return Recalled::Unknown;
        }
        recall.slots.resize(SLOTS, Slot::default());
        let hash = foldhash::fast::FixedState::default().hash_one((text, setting));
        let (index, hash) = (hash as usize % SLOTS, (hash >> 32) as u32);
        let slot = &mut recall.slots[index];
        match slot.kept.as_deref() {
            Some((known, same, code)) if **known == *text && *same == setting => {
                Recalled::Code(code.clone())
            }
            _ if std::mem::replace(&mut slot.hash, hash) == hash => {
                Recalled::Familiar(Place(index, setting))
            }
            _ => Recalled::Unknown,
        }
    }

    pub(super) fn keep_code(&mut self, Place(index, setting): Place, text: &[u8], code: &Rc<Code>) {
        self.scratch.recall.slots[index].kept =
            Some(Box::new((text.into(), setting, code.clone())));
    }
}
