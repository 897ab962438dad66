//! `comm` and `join`, which read two sorted files side by side.

mod comm;
mod join;

pub use comm::COMM;
pub use join::JOIN;

use crate::support::prelude::*;
use std::cmp::Ordering;
use std::ops::Range;
use tellin_text::bytes::find_near;

options! {
    mod sorted;
    CHECK_ORDER = "--check-order": "stop if an input is not sorted",
    NOCHECK_ORDER = "--nocheck-order": "do not check",
    ZERO_TERMINATED = "-z, --zero-terminated": "lines end with NUL",
}

/// One of two inputs that should be sorted.
struct Side {
    reader: Reader,
    /// Whole lines, each with its delimiter. The other places are within it.
    text: Vec<u8>,
    /// Where the lines start that must stay in `text`, if that is before the current one.
    held: Option<usize>,
    /// Once the input has ended, it is empty and at the end of `text`.
    line: Range<usize>,
    /// The part of `line` that it is sorted by.
    key: Range<usize>,
    has_ended: bool,
    number: u64,
    disordered: bool,
    end: u8,
    /// `None` checks the order only once a line has found no partner.
    checks_order: Option<bool>,
}

impl Side {
    async fn open(cx: &Context, args: &Arguments, index: usize) -> Outcome<Self> {
        let checks_order = args
            .last_of(&[sorted::CHECK_ORDER, sorted::NOCHECK_ORDER])
            .map(|option| option == sorted::CHECK_ORDER);
        let end = line_end(args, sorted::ZERO_TERMINATED);
        // It starts on an empty line of its own.
        let mut side = Self {
            reader: cx.input(&args.operands[index]).await?,
            text: vec![end],
            held: None,
            line: 0..0,
            key: 0..0,
            has_ended: false,
            number: 0,
            disordered: false,
            end,
            checks_order,
        };
        side.skip_line().await?;
        Ok(side)
    }

    #[inline(always)]
    fn line(&self) -> Option<&[u8]> {
        (!self.has_ended).then(|| &self.text[self.line.clone()])
    }

    #[inline(always)]
    fn key(&self) -> Option<&[u8]> {
        (!self.has_ended).then(|| &self.text[self.key.clone()])
    }

    /// Whether [`Side::refill`] must come before [`Side::advance`].
    #[inline(always)]
    fn is_drained(&self) -> bool {
        self.line.end + 1 == self.text.len()
    }

    async fn refill(&mut self) -> Outcome {
        let passed = self.held.unwrap_or(self.line.start);
        self.text.drain(..passed);
        self.held = self.held.and(Some(0));
        for place in [&mut self.line, &mut self.key] {
            *place = place.start - passed..place.end - passed;
        }
        if let Some(block) = self.reader.next_lines(self.end).await? {
            self.text
                .extend_from_slice(block.strip_suffix(&[self.end]).unwrap_or(block));
            self.text.push(self.end);
        }
        Ok(())
    }

    async fn skip_line(&mut self) -> Outcome {
        if self.is_drained() {
            self.refill().await?;
        }
        self.advance(false, |line| 0..line.len(), |_, _| Ordering::Less);
        Ok(())
    }

    /// Goes to the next line, whose key `locate` finds. Returns whether it is the first to be out of order.
    #[inline(always)]
    fn advance(
        &mut self,
        unpaired: bool,
        locate: impl Fn(&[u8]) -> Range<usize>,
        compare: impl Fn(&[u8], &[u8]) -> Ordering,
    ) -> bool {
        let start = self.text.len().min(self.line.end + 1);
        let Some(length) = find_near(self.end, &self.text[start..]) else {
            (self.line, self.has_ended) = (start..start, true);
            return false;
        };
        (self.line, self.number) = (start..start + length, self.number + 1);
        let key = locate(&self.text[self.line.clone()]);
        let previous = std::mem::replace(&mut self.key, start + key.start..start + key.end);
        let checks = !self.disordered && self.checks_order.unwrap_or(unpaired);
        let is_news = checks && compare(&self.text[previous], &self.text[self.key.clone()]).is_gt();
        self.disordered |= is_news;
        is_news
    }

    /// The lines from the one that is held up to the current one, each with its delimiter.
    fn held_lines(&self) -> &[u8] {
        &self.text[self.held.unwrap_or(self.line.start)..self.line.start]
    }
}

fn report_disorder(cx: &mut Context, args: &Arguments, message: String) -> Outcome {
    cx.warn(message);
    if args.has(sorted::CHECK_ORDER) {
        Err(Failure::Status(1))
    } else {
        Ok(())
    }
}

/// Which side comes first, until both have ended.
#[inline(always)]
fn next_order(sides: &[Side; 2], compare: impl Fn(&[u8], &[u8]) -> Ordering) -> Option<Ordering> {
    match (sides[0].key(), sides[1].key()) {
        (None, None) => None,
        (Some(left), Some(right)) => Some(compare(left, right)),
        (left, right) => Some(left.is_none().cmp(&right.is_none())),
    }
}

fn conclude(sides: &[Side; 2]) -> Outcome {
    if sides.iter().any(|side| side.disordered) {
        fail!("input is not in sorted order")
    } else {
        Ok(())
    }
}
