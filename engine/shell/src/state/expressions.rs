//! Keeps the steps of arithmetic whose text is only known when it runs.

use crate::arithmetic::{Expression, Fault, parse_into};
use crate::values::Str;
use crate::variables::Symbols;
use std::hash::BuildHasher;
use std::rc::Rc;
use tellin_text::bytes::same;

const SLOTS: usize = 256;

#[derive(Default)]
pub struct Compiled {
    text: Str,
    pub expression: Expression,
}

/// Each text has one slot, and takes over the memory of what was there. So text that never comes twice costs no
/// allocation.
#[derive(Default)]
pub struct Expressions(Vec<Option<Rc<Compiled>>>);

impl Expressions {
    pub fn compile(&mut self, text: &[u8], symbols: &Symbols) -> Result<Rc<Compiled>, Fault> {
        self.0.resize(SLOTS, None);
        let hash = foldhash::fast::FixedState::default().hash_one(text);
        let slot = &mut self.0[hash as usize % SLOTS];
        if let Some(kept) = slot.as_ref().filter(|kept| same(&kept.text, text)) {
            return Ok(kept.clone());
        }
        let is_idle = |kept: &Rc<Compiled>| Rc::strong_count(kept) == 1;
        let mut kept = slot.take().filter(is_idle).unwrap_or_default();
        let compiled = Rc::get_mut(&mut kept).expect("nothing else has it");
        compiled.text = text.into();
        let room = std::mem::take(&mut compiled.expression.steps);
        compiled.expression = parse_into(room, text, symbols)?;
        Ok(slot.insert(kept).clone())
    }
}
