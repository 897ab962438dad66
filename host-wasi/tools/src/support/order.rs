//! Sorting, and the order of version numbers.

use super::numbers::split_digits;
use std::cmp::Ordering;
use tellin_text::bytes::{common_prefix, compare, rfind_near};

/// A stable sort whose code exists once, whatever is sorted. Each use of `sort_by` would add kilobytes to the guest.
pub fn sort_with<T>(items: &mut Vec<T>, compare: &dyn Fn(&T, &T) -> Ordering) {
    let order = sorted_indices(items.len(), &|a, b| compare(&items[a], &items[b]));
    let mut taken: Vec<Option<T>> = items.drain(..).map(Some).collect();
    items.extend(order.into_iter().filter_map(|index| taken[index].take()));
}

/// A merge sort, which unlike the standard library's never panics on an order that is not total.
pub fn sorted_indices(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    let mut spare = Vec::new();
    let mut width = 1;
    while width < count {
        for pair in order
            .chunks_mut(2 * width)
            .filter(|pair| pair.len() > width)
        {
            if compare(pair[width - 1], pair[width]).is_le() {
                continue;
            }
            spare.clear();
            spare.extend_from_slice(&pair[..width]);
            let (mut right, mut filled) = (width, 0);
            for &left in &spare {
                while right < pair.len() && compare(left, pair[right]).is_gt() {
                    pair[filled] = pair[right];
                    (right, filled) = (right + 1, filled + 1);
                }
                pair[filled] = left;
                filled += 1;
            }
        }
        width *= 2;
    }
    order
}

/// Compares runs of digits of any length by their value.
pub fn compare_digits(a: &[u8], b: &[u8]) -> Ordering {
    let zeros = |digits: &[u8]| digits.iter().take_while(|&&digit| digit == b'0').count();
    let (a, b) = (&a[zeros(a)..], &b[zeros(b)..]);
    a.len().cmp(&b.len()).then_with(|| compare(a, b))
}

/// The order of `sort -V` and `ls -v`.
pub fn compare_versions(a: &[u8], b: &[u8]) -> Ordering {
    let rank = |name: &[u8]| match name {
        b"" => 0,
        b"." => 1,
        b".." => 2,
        [b'.', ..] => 3,
        _ => 4,
    };
    rank(a)
        .cmp(&rank(b))
        .then_with(|| compare_runs(without_suffixes(a), without_suffixes(b)))
        .then_with(|| compare_runs(a, b))
}

/// Drops endings such as `.tar.gz`.
fn without_suffixes(mut name: &[u8]) -> &[u8] {
    while let Some(dot) = rfind_near(b'.', name).filter(|&dot| dot > 0)
        && name
            .get(dot + 1)
            .is_some_and(|first| !first.is_ascii_digit())
        && name[dot + 1..]
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'~')
    {
        name = &name[..dot];
    }
    name
}

fn compare_runs(mut a: &[u8], mut b: &[u8]) -> Ordering {
    let weight = |text: &[u8]| match text.first() {
        Some(b'~') => -2,
        None => -1,
        Some(b'0'..=b'9') => 0,
        Some(&letter) if letter.is_ascii_alphabetic() => i32::from(letter),
        Some(&other) => i32::from(other) + 256,
    };
    // What they have in common decides nothing, but for a number that it leaves unfinished.
    let common = &a[..common_prefix(a, b)];
    let settled = common
        .iter()
        .rposition(|byte| !byte.is_ascii_digit())
        .map_or(0, |last| last + 1);
    (a, b) = (&a[settled..], &b[settled..]);
    while !a.is_empty() || !b.is_empty() {
        while !matches!((weight(a), weight(b)), (-1 | 0, -1 | 0)) {
            if weight(a) != weight(b) {
                return weight(a).cmp(&weight(b));
            }
            (a, b) = (&a[1..], &b[1..]);
        }
        let (ours, theirs);
        ((ours, a), (theirs, b)) = (split_digits(a), split_digits(b));
        if let order @ (Ordering::Less | Ordering::Greater) = compare_digits(ours, theirs) {
            return order;
        }
    }
    Ordering::Equal
}
