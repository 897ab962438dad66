//! The names of months, days, units and zones.

const MONTHS: &str =
    "january february march april may june july august september october november december";

pub(super) const WEEKDAYS: &str = "sunday monday tuesday wednesday thursday friday saturday";

pub(super) const ORDINALS: &str =
    "last this next _ third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth";

/// Each with the part of a date that it moves, and by how much.
const UNITS: [(&str, usize, i64); 10] = [
    ("year", 0, 1),
    ("month", 1, 1),
    ("fortnight", 2, 14),
    ("week", 2, 7),
    ("day", 2, 1),
    ("hour", 3, 1),
    ("minute", 4, 1),
    ("min", 4, 1),
    ("second", 5, 1),
    ("sec", 5, 1),
];

/// Names of zones, by their minutes east of Greenwich. The single letters are the military ones.
pub(super) const ZONES: [(i64, &str); 29] = [
    (-720, "y sst"),
    (-660, "x"),
    (-600, "w hst hast"),
    (-540, "v akst hadt"),
    (-480, "u pst akdt"),
    (-420, "t mst pdt"),
    (-360, "s cst mdt"),
    (-300, "r est cdt"),
    (-240, "q ast clt edt"),
    (-210, "nst"),
    (-180, "p art brt adt clst"),
    (-150, "ndt"),
    (-120, "o brst"),
    (-60, "n"),
    (0, "z utc ut gmt wet"),
    (60, "a wat cet met mez west bst"),
    (120, "b eet cat sast cest mest mesz"),
    (180, "c eat msk eest"),
    (240, "d msd"),
    (300, "e"),
    (330, "ist"),
    (360, "f"),
    (420, "g"),
    (480, "h sgt"),
    (540, "i kst jst"),
    (600, "k gst"),
    (660, "l"),
    (720, "m nzst"),
    (780, "nzdt"),
];

/// The place in a list of a name, which may be cut short in the usual ways.
pub(super) fn position(list: &str, word: &str) -> Option<i64> {
    let is_short = word.len() == 3 || ["sept", "tues", "wednes", "thur", "thurs"].contains(&word);
    list.split(' ')
        .position(|name| name == word || (is_short && name.starts_with(word)))
        .map(|index| index as i64)
}

/// Counts from 1. The name is in lower case, and may be cut to three letters.
pub fn month_number(name: &str) -> Option<i64> {
    position(MONTHS, name).map(|index| index + 1)
}

pub(super) fn unit(word: &str) -> Option<(usize, i64)> {
    UNITS
        .iter()
        .find(|(name, ..)| *name == word.strip_suffix('s').unwrap_or(word))
        .map(|&(_, part, size)| (part, size))
}
