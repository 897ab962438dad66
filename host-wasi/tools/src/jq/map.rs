//! The entries of an object, in the order in which they were added. Most objects are small, and need no index.

use super::value::{Text, Value};
use foldhash::fast::FixedState;
use std::collections::HashMap;
use tellin_text::bytes::same;

const MOST_UNINDEXED: usize = 16;

#[derive(Clone, Default)]
pub struct Map {
    entries: Vec<(Text, Value)>,
    /// Boxed, to keep the many small objects small.
    index: Option<Box<Index>>,
}

#[derive(Clone)]
struct Index(HashMap<Text, usize, FixedState>);

impl Map {
    pub fn with_capacity(count: usize) -> Self {
        Self {
            entries: Vec::with_capacity(count),
            index: None,
        }
    }

    pub fn entries(&self) -> &[(Text, Value)] {
        &self.entries
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = (&Text, &mut Value)> {
        self.entries.iter_mut().map(|(key, value)| (&*key, value))
    }

    fn position(&self, key: &Text) -> Option<usize> {
        match &self.index {
            Some(index) => index.0.get(key).copied(),
            None => self
                .entries
                .iter()
                .position(|(known, _)| same(known.as_bytes(), key.as_bytes())),
        }
    }

    pub fn get(&self, key: &Text) -> Option<&Value> {
        self.position(key).map(|at| &self.entries[at].1)
    }

    /// The value under `key`, which is null if that is new.
    pub fn place(&mut self, key: Text) -> &mut Value {
        let at = self.position(&key).unwrap_or(self.entries.len());
        if at == self.entries.len() {
            self.entries.push((key, Value::Null));
            match &mut self.index {
                Some(index) => _ = index.0.insert(self.entries[at].0.clone(), at),
                None => self.reindex(),
            }
        }
        &mut self.entries[at].1
    }

    pub fn insert(&mut self, key: Text, value: Value) {
        *self.place(key) = value;
    }

    pub fn remove_all<'a>(&mut self, keys: impl Iterator<Item = &'a Text>) {
        let mut doomed: Vec<usize> = keys.filter_map(|key| self.position(key)).collect();
        doomed.sort_unstable();
        doomed.dedup();
        if let Some(Index(index)) = self.index.as_deref_mut().filter(|_| !doomed.is_empty()) {
            doomed
                .iter()
                .for_each(|&at| _ = index.remove(&self.entries[at].0));
            index
                .values_mut()
                .for_each(|at| *at -= doomed.partition_point(|gone| gone < at));
        }
        let mut places = 0..;
        self.entries.retain(|_| {
            places
                .next()
                .is_some_and(|at| doomed.binary_search(&at).is_err())
        });
    }

    fn reindex(&mut self) {
        if self.entries.len() > MOST_UNINDEXED {
            let places = self
                .entries
                .iter()
                .enumerate()
                .map(|(at, (key, _))| (key.clone(), at));
            self.index = Some(Box::new(Index(places.collect())));
        }
    }
}

impl Extend<(Text, Value)> for Map {
    fn extend<Entries: IntoIterator<Item = (Text, Value)>>(&mut self, entries: Entries) {
        entries
            .into_iter()
            .for_each(|(key, value)| self.insert(key, value));
    }
}

impl FromIterator<(Text, Value)> for Map {
    fn from_iter<Entries: IntoIterator<Item = (Text, Value)>>(entries: Entries) -> Self {
        let entries = entries.into_iter();
        let mut map = Self::with_capacity(entries.size_hint().0);
        map.extend(entries);
        map
    }
}
