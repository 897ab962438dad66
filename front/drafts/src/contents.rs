//! Where the bytes of each side of a change are.

use crate::change::{AFTER, Change};
use crate::disk::Tree;
use crate::error::{Error, Result};
use crate::key::Key;
use crate::log::Log;
use std::io::Read;

/// The path that has the contents of a side which the log does not hold.
pub fn place_on_disk<'a>(key: &'a Key, change: &'a Change, side: usize) -> &'a Key {
    change
        .origin
        .as_ref()
        .filter(|_| side == AFTER)
        .unwrap_or(key)
}

/// The reader fails at its end unless it has given what the draft recorded.
pub fn contents<'a>(
    log: &'a Log,
    tree: &Tree,
    key: &Key,
    change: &Change,
    side: usize,
) -> Result<Box<dyn Read + 'a>> {
    let state = change.side(side).expect("only a side that exists is read");
    if let Some(stored) = log.read(state) {
        return Ok(Box::new(stored));
    }
    let place = place_on_disk(key, change, side);
    // Without a digest, reading would not notice that it is another file by now.
    if state.digest.is_none() && !tree.holds(place, state)? {
        return Err(Error::Conflict(vec![tree.real(place)]));
    }
    Ok(Box::new(tree.read(place, state)?))
}
