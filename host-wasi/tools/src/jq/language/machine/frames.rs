//! The calls that are under way. A frame outlives its call for as long as a choice can return to it.

use crate::jq::language::code::{Address, Callee, Function, Slot, Target};
use crate::jq::value::Value;

/// A function, and the frame that it was defined in.
#[derive(Clone, Copy)]
pub struct Closure {
    pub function: usize,
    pub outer: usize,
}

#[derive(Default)]
pub struct Cell {
    pub value: Value,
    /// How many choices there were when it was written.
    pub choices: usize,
}

#[derive(Clone, Copy)]
pub struct Frame {
    pub outer: usize,
    /// Where to go on, and in which frame. `None` for the filter itself.
    pub caller: Option<(Target, usize)>,
    /// How many frames the caller needs.
    pub floor: usize,
    first_cell: usize,
    first_parameter: usize,
}

#[derive(Default)]
pub struct Frames {
    frames: Vec<Frame>,
    cells: Vec<Cell>,
    parameters: Vec<Closure>,
}

impl Frames {
    pub fn len(&self) -> usize {
        self.frames.len()
    }

    pub fn get(&self, frame: usize) -> Frame {
        self.frames[frame]
    }

    /// Gives the new frame.
    pub fn push(
        &mut self,
        function: Function,
        outer: usize,
        arguments: &[Closure],
        from: Link,
    ) -> usize {
        let (first_cell, first_parameter) = (self.cells.len(), self.parameters.len());
        self.frames.push(Frame {
            outer,
            caller: from.0,
            floor: from.1,
            first_cell,
            first_parameter,
        });
        self.cells
            .resize_with(first_cell + function.slots, Cell::default);
        self.parameters.extend_from_slice(arguments);
        self.frames.len() - 1
    }

    pub fn truncate(&mut self, count: usize) {
        if let Some(first) = self.frames.get(count) {
            self.cells.truncate(first.first_cell);
            self.parameters.truncate(first.first_parameter);
            self.frames.truncate(count);
        }
    }

    fn outward(&self, frame: usize, hops: usize) -> usize {
        (0..hops).fold(frame, |frame, _| self.frames[frame].outer)
    }

    pub fn cell(&mut self, frame: usize, slot: Slot) -> &mut Cell {
        &mut self.cells[self.frames[frame].first_cell + slot]
    }

    pub fn variable(&self, frame: usize, Address { hops, slot }: Address) -> &Value {
        &self.cells[self.frames[self.outward(frame, hops)].first_cell + slot].value
    }

    pub fn closure(&self, frame: usize, callee: Callee) -> Closure {
        match callee {
            Callee::Function { index, hops } => Closure {
                function: index,
                outer: hops.map_or(0, |hops| self.outward(frame, hops)),
            },
            Callee::Parameter(Address { hops, slot }) => {
                self.parameters[self.frames[self.outward(frame, hops)].first_parameter + slot]
            }
        }
    }
}

/// A frame's [`Frame::caller`] and [`Frame::floor`].
pub type Link = (Option<(Target, usize)>, usize);
