//! What `tr` does to the bytes, many at a time.

use tellin_text::bytes::{ByteSet, LANES, Lanes, STRIPE, Stripe, for_stripes, load, low_bits};

/// With more shifts than this, looking up each byte is quicker.
const MOST_SHIFTS: usize = 10;

/// A range of bytes that all move by the same distance, or all become the same byte.
struct Shift {
    first: Lanes,
    more: Lanes,
    /// The bits of a byte that are kept, and what is then added.
    kept: Lanes,
    added: Lanes,
}

pub struct Translation {
    map: [u8; 256],
    shifts: Vec<Shift>,
}

impl Translation {
    pub fn new(map: [u8; 256]) -> Self {
        let (mut shifts, mut first) = (Vec::new(), 0);
        while first < map.len() {
            let formula = |kept: u8| {
                let added = map[first].wrapping_sub(first as u8 & kept);
                let fits = |&byte: &usize| map[byte] == (byte as u8 & kept).wrapping_add(added);
                ((first..map.len()).take_while(fits).count(), kept, added)
            };
            let (length, kept, added) = formula(0).max(formula(0xff));
            if (kept, added) != (0xff, 0) {
                let [first, more, kept, added] =
                    [first as u8, (length - 1) as u8, kept, added].map(Lanes::splat);
                shifts.push(Shift {
                    first,
                    more,
                    kept,
                    added,
                });
            }
            first += length;
        }
        Self { map, shifts }
    }

    pub fn changes_nothing(&self) -> bool {
        self.shifts.is_empty()
    }

    pub fn apply(&self, text: &[u8], out: &mut Vec<u8>) {
        let end = out.len() + text.len();
        for_stripes(text, |stripe, _, _| {
            if self.shifts.len() > MOST_SHIFTS {
                return out.extend(stripe.map(|byte| self.map[usize::from(byte)]));
            }
            let part = |index: usize| load(&stripe[index * LANES..]);
            let old = [part(0), part(1), part(2), part(3)];
            let mut new = old;
            for shift in &self.shifts {
                for (new, &old) in new.iter_mut().zip(&old) {
                    let distance = old - shift.first;
                    let is_within = distance.min(shift.more).simd_eq(distance);
                    *new = is_within.bitselect((old & shift.kept) + shift.added, *new);
                }
            }
            for lanes in new {
                out.extend_from_slice(lanes.as_array());
            }
        });
        out.truncate(end);
    }
}

/// For each choice among eight bytes, where the chosen ones stand.
static CHOSEN: [[u8; 8]; 256] = {
    let (mut table, mut step) = ([[0; 8]; 256], 0usize);
    while step < 256 * 8 {
        let (choice, place) = (step / 8, step % 8);
        if choice >> place & 1 == 1 {
            table[choice][(choice & ((1 << place) - 1)).count_ones() as usize] = place as u8;
        }
        step += 1;
    }
    table
};

/// Appends the bytes of `stripe` whose bits are set.
#[inline(always)]
fn keep(stripe: &Stripe, kept: u64, out: &mut Vec<u8>) {
    if kept == u64::MAX {
        return out.extend_from_slice(stripe);
    }
    let start = out.len();
    out.extend_from_slice(&[0; STRIPE]);
    let (packed, mut count) = (&mut out[start..], 0);
    for (bytes, choice) in stripe.as_chunks::<8>().0.iter().zip(kept.to_le_bytes()) {
        let chosen = load(bytes).shuffle(load(&CHOSEN[usize::from(choice)]));
        packed[count..count + 8].copy_from_slice(&chosen.as_array()[..8]);
        count += choice.count_ones() as usize;
    }
    out.truncate(start + count);
}

pub fn delete(set: &ByteSet, text: &[u8], out: &mut Vec<u8>) {
    for_stripes(text, |stripe, _, length| {
        keep(stripe, !set.mask(stripe) & low_bits(length), out)
    });
}

/// Leaves out each member that repeats the byte before it. `last` is the byte before `text`.
pub fn squeeze(set: &ByteSet, text: &[u8], last: &mut Option<u8>, out: &mut Vec<u8>) {
    let Some((&first, later)) = text.split_first() else {
        return;
    };
    if *last != Some(first) || !set.contains(first) {
        out.push(first);
    }
    for_stripes(later, |stripe, start, length| {
        let repeats = |at: usize| {
            let before = load(text.get(start + at..).unwrap_or_default());
            u64::from(load(&stripe[at..]).simd_eq(before).to_bitmask()) << at
        };
        let repeats = repeats(0) | repeats(LANES) | repeats(2 * LANES) | repeats(3 * LANES);
        keep(
            stripe,
            !(repeats & set.mask(stripe)) & low_bits(length),
            out,
        );
    });
    *last = text.last().copied();
}

#[test]
fn stripes_give_what_single_bytes_do() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let (mut map, mut members) = (std::array::from_fn(|byte| byte as u8), [false; 256]);
        for _ in 0..random.usize(..14) {
            let (first, to, step) = (random.usize(..256), random.usize(..256), random.usize(..2));
            for byte in first..(first + random.usize(1..30)).min(256) {
                (map[byte], members[byte]) = ((to + step * byte) as u8, true);
            }
        }
        let text: Vec<u8> = (0..random.usize(..150))
            .flat_map(|_| vec![random.u8(..); random.usize(1..4)])
            .collect();
        let (set, is_member) = (ByteSet::new(members), |byte| members[usize::from(byte)]);
        let [mut translated, mut kept, mut squeezed] = [const { Vec::new() }; 3];
        let (earlier, later) = text.split_at(random.usize(..=text.len()));
        let mut last = None;
        for piece in [earlier, later] {
            Translation::new(map).apply(piece, &mut translated);
            delete(&set, piece, &mut kept);
            squeeze(&set, piece, &mut last, &mut squeezed);
        }
        assert!(
            text.iter()
                .map(|&byte| &map[usize::from(byte)])
                .eq(&translated)
        );
        assert!(text.iter().filter(|&&byte| !is_member(byte)).eq(&kept));
        let runs = text.chunk_by(|&a, &b| a == b && is_member(a));
        assert!(runs.map(|run| &run[0]).eq(&squeezed));
    }
}
