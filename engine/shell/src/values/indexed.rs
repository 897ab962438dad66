//! Indexed arrays, which may have gaps.

use super::Str;
use std::collections::BTreeMap;

/// Low indices sit in a vector, and those far beyond it in a map.
#[derive(Clone, Debug, Default)]
pub struct Indexed {
    /// Never ends in a gap.
    near: Vec<Option<Str>>,
    near_count: usize,
    far: BTreeMap<i64, Str>,
}

impl Indexed {
    pub fn len(&self) -> usize {
        self.near_count + self.far.len()
    }

    /// One past the highest index.
    pub fn end(&self) -> i64 {
        self.far
            .last_key_value()
            .map_or(self.near.len() as i64, |(last, _)| last.saturating_add(1))
    }

    #[inline]
    pub fn get(&self, index: i64) -> Option<&Str> {
        match usize::try_from(index)
            .ok()
            .and_then(|index| self.near.get(index))
        {
            Some(item) => item.as_ref(),
            None => self.far.get(&index),
        }
    }

    /// The element at `index`, which is not negative, made empty if it is missing.
    #[inline]
    pub fn entry(&mut self, index: i64) -> &mut Str {
        if index >= self.near.len() as i64 {
            let is_close = index <= 4 * self.near_count as i64 + 64;
            if !is_close
                || self
                    .far
                    .first_key_value()
                    .is_some_and(|(&first, _)| first <= index)
            {
                return self.far.entry(index).or_default();
            }
            self.near.resize(index as usize + 1, None);
        }
        let item = &mut self.near[index as usize];
        self.near_count += usize::from(item.is_none());
        item.get_or_insert_default()
    }

    pub fn remove(&mut self, index: i64) {
        if let Some(item) = usize::try_from(index)
            .ok()
            .and_then(|index| self.near.get_mut(index))
        {
            self.near_count -= usize::from(item.take().is_some());
            while self.near.pop_if(|last| last.is_none()).is_some() {}
        }
        self.far.remove(&index);
    }

    /// The elements from index `start` on.
    pub fn from(&self, start: i64) -> impl Iterator<Item = (i64, &Str)> {
        let skipped = start.clamp(0, self.near.len() as i64);
        let near = (skipped..).zip(&self.near[skipped as usize..]);
        let near = near.filter_map(|(index, item)| Some((index, item.as_ref()?)));
        near.chain(self.far.range(start..).map(|(&index, item)| (index, item)))
    }
}

impl FromIterator<Str> for Indexed {
    fn from_iter<T: IntoIterator<Item = Str>>(items: T) -> Self {
        let near: Vec<_> = items.into_iter().map(Some).collect();
        Self {
            near_count: near.len(),
            near,
            far: BTreeMap::new(),
        }
    }
}
