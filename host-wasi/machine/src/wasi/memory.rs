//! A program's instance, and the bytes in its memory.

use super::{Order, ProgramRunner, Report, Step, Store};
use crate::wire::LARGEST_TRANSFER;
use std::rc::Rc;
use tellin_os::{Errno, Pid, Result};

pub type Address = u32;

/// An address and a length.
#[derive(Clone, Copy)]
pub struct Span {
    pub at: Address,
    pub len: u32,
}

impl Span {
    pub fn is_null(self) -> bool {
        self.at == 0 && self.len == 0
    }

    /// The first piece, which one transfer can carry, and the rest.
    pub fn split_transfer(self) -> (Self, Self) {
        let len = self.len.min(LARGEST_TRANSFER as u32);
        (Self { len, ..self }, self.after(len))
    }

    pub fn after(self, count: u32) -> Self {
        Self {
            at: self.at.saturating_add(count),
            len: self.len - count,
        }
    }
}

pub const OUT_OF_RANGE: Errno = Errno::Other("Numerical result out of range");

/// An address outside the memory ends the program at its next step, so what a call then makes of it does not matter.
pub struct Instance {
    runner: Rc<dyn ProgramRunner>,
    process: Pid,
    /// They travel with the next step.
    stores: Vec<Store>,
    has_ended: bool,
}

impl Instance {
    pub fn new(runner: Rc<dyn ProgramRunner>, process: Pid) -> Self {
        Self {
            runner,
            process,
            stores: Vec::new(),
            has_ended: false,
        }
    }

    pub fn take_step(&mut self, step: Step) -> Report {
        self.runner.obey(Order {
            process: self.process,
            stores: std::mem::take(&mut self.stores),
            step,
        })
    }

    /// Returns what the runner has to say about memory that it refused.
    pub fn end(&mut self) -> Option<String> {
        if std::mem::replace(&mut self.has_ended, true) {
            return None;
        }
        self.stores.clear();
        match self.take_step(Step::End) {
            Report::Ended { refusal } => refusal,
            _ => None,
        }
    }

    /// The caller has bounded the length.
    pub fn read(&mut self, span: Span) -> Result<Vec<u8>> {
        let (first, mut rest) = span.split_transfer();
        let mut bytes = self.transfer(first)?;
        while rest.len > 0 {
            let piece;
            (piece, rest) = rest.split_transfer();
            bytes.extend(self.transfer(piece)?);
        }
        Ok(bytes)
    }

    fn transfer(&mut self, Span { at, len }: Span) -> Result<Vec<u8>> {
        match self.take_step(Step::Read { at, len }) {
            Report::Bytes(bytes) if bytes.len() == len as usize => Ok(bytes.into_vec()),
            _ => Err(Errno::Invalid),
        }
    }

    /// Reads a structure of 64-bit numbers.
    pub fn read_numbers<const COUNT: usize>(&mut self, at: Address) -> Result<[i64; COUNT]> {
        let len = 8 * COUNT as u32;
        let bytes = self.read(Span { at, len })?;
        Ok(std::array::from_fn(|index| {
            i64::from_le_bytes(field(&bytes, 8 * index))
        }))
    }

    /// Makes the stores so far, so that a long call does not pile them up.
    pub fn flush(&mut self) -> Result<()> {
        self.transfer(Span { at: 0, len: 0 }).map(drop)
    }

    pub fn write(&mut self, at: Address, bytes: impl Into<Vec<u8>>) {
        let bytes = bytes.into().into();
        self.stores.push(Store::Bytes { at, bytes });
    }

    pub fn set_bits(&mut self, at: Address, bits: u32) {
        self.stores.push(Store::Bits { at, bits });
    }

    pub fn write_words(&mut self, at: Address, words: &[i32]) {
        let bytes = words.iter().flat_map(|word| word.to_le_bytes());
        self.write(at, Vec::from_iter(bytes));
    }

    pub fn write_numbers(&mut self, at: Address, numbers: &[i64]) {
        let bytes = numbers.iter().flat_map(|number| number.to_le_bytes());
        self.write(at, Vec::from_iter(bytes));
    }

    pub fn write_count(&mut self, at: Address, count: usize) {
        self.write(at, (count as u32).to_le_bytes());
    }

    /// Writes as much as fits, and how much that is.
    pub fn fill(&mut self, buffer: Span, mut bytes: Vec<u8>, count: Address) {
        bytes.truncate(buffer.len as usize);
        self.write_count(count, bytes.len());
        self.write(buffer.at, bytes);
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.end();
    }
}

/// The bytes of the field at `offset` in a structure.
pub fn field<const SIZE: usize>(structure: &[u8], offset: usize) -> [u8; SIZE] {
    std::array::from_fn(|index| structure[offset + index])
}
