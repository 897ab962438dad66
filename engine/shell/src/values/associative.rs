//! Associative arrays.

use super::{Map, Str};
use std::cmp::Reverse;

/// Lists its keys in the order bash does, since scripts print them unsorted. That order is the one of a chained
/// hash table: by bucket, and newest first within one.
#[derive(Clone, Debug, Default)]
pub struct Associative {
    /// Each value, with when its key joined its bucket.
    entries: Map<Str, (Str, u64)>,
    clock: u64,
    growths: u32,
}

impl Associative {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<&Str> {
        self.entries.get(key).map(|entry| &entry.0)
    }

    /// The value for `key`, made empty if it is missing.
    pub fn entry(&mut self, key: Str) -> &mut Str {
        if self.entries.len() >= 2 * self.buckets() && !self.entries.contains_key(&key) {
            self.grow();
        }
        self.clock += 1;
        &mut self
            .entries
            .entry(key)
            .or_insert((Str::EMPTY, self.clock))
            .0
    }

    pub fn remove(&mut self, key: &[u8]) {
        self.entries.remove(key);
    }

    pub fn ordered(&self) -> Vec<(&Str, &Str)> {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_cached_key(|(key, entry)| position(key, entry.1, self.buckets()));
        entries
            .into_iter()
            .map(|(key, entry)| (key, &entry.0))
            .collect()
    }

    fn buckets(&self) -> usize {
        1024 << (2 * self.growths)
    }

    /// Bash moves each chain front to back, which reverses it.
    fn grow(&mut self) {
        for (_, joined) in self.entries.values_mut() {
            *joined = self.clock - *joined;
        }
        self.growths += 1;
    }
}

fn position(key: &[u8], joined: u64, buckets: usize) -> (usize, Reverse<u64>) {
    (bucket(key, buckets), Reverse(joined))
}

/// Where bash puts `key` in a table of this size.
pub fn bucket(key: &[u8], buckets: usize) -> usize {
    let fnv = key.iter().fold(0x811c_9dc5_u32, |hash, &byte| {
        hash.wrapping_mul(0x0100_0193) ^ byte as i8 as u32
    });
    fnv as usize % buckets
}
