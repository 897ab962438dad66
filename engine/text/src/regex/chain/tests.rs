use super::super::automaton::Automaton;
use super::super::decided::is_decided;
use super::*;
use fastrand::Rng;
use regex_automata::{Anchored, Input, MatchKind, meta, util::syntax};

fn pattern(random: &mut Rng) -> String {
    const ATOMS: &str = r"a b ab é , [ab] [^a] [^,\n] . [0-9] [aé] [éÉ] (?i:k) (?i:b) \x20 \n (?-u:\xA9) (?-u:[^a]) (?:a,|b7)";
    const LOOKS: &str =
        r"^ $ (?m:^) (?m:$) \b \B \b{start} \b{end} \b{start-half} \b{end-half} (?-u:\b)";
    const REPEATS: [&str; 10] = ["", "", "", "", "*", "+", "?", "{2}", "{1,3}", "{2,}"];
    let pick = |random: &mut Rng, list: &'static str| {
        let words: Vec<_> = list.split(' ').collect();
        words[random.usize(..words.len())]
    };
    let repeated =
        |random: &mut Rng| [pick(random, ATOMS), REPEATS[random.usize(..REPEATS.len())]].concat();
    let branch = |random: &mut Rng| -> String {
        let part = |random: &mut Rng| match random.usize(..8) {
            0 => pick(random, LOOKS).into(),
            _ => repeated(random),
        };
        (0..random.usize(..4)).map(|_| part(random)).collect()
    };
    let length = random.usize(1..6);
    let part = |_| {
        let atom = repeated(random);
        match random.usize(..8) {
            6 | 7 => {
                let branches: Vec<_> = (0..random.usize(2..4)).map(|_| branch(random)).collect();
                format!("({})", branches.join("|"))
            }
            0 => pick(random, LOOKS).into(),
            1 => format!("({atom})"),
            _ => atom,
        }
    };
    (0..length).map(part).collect()
}

fn text(random: &mut Rng) -> Vec<u8> {
    let pieces = [
        "a", "b", "ab", ",", "\n", " ", "7", "é", "É", "K", "\u{212a}", "→",
    ];
    let (kinds, length) = (random.usize(1..=pieces.len()), random.usize(..40));
    let mut text: Vec<u8> = (0..length)
        .flat_map(|_| pieces[random.usize(..kinds)].bytes())
        .collect();
    // Far from the ends, the sieve takes whole stripes.
    let (at, gap) = (
        random.usize(..=text.len()),
        random.usize(..400) * random.usize(..2),
    );
    text.splice(0..0, vec![b'#'; gap]);
    text.splice(gap + at..gap + at, vec![b'#'; random.usize(..=gap)]);
    if !text.is_empty() && random.usize(..4) == 0 {
        text.remove(random.usize(..text.len()));
    }
    text
}

#[test]
fn chains_and_sieves_find_what_the_library_does() {
    let mut random = Rng::with_seed(3);
    for _ in 0..700 {
        let source = pattern(&mut random);
        let hir = syntax::parse_with(&source, &syntax::Config::new().utf8(false)).unwrap();
        let config = meta::Config::new().utf8_empty(false);
        let plain = meta::Builder::new()
            .configure(config)
            .build_from_hir(&hir)
            .unwrap();
        let fast = Automaton::new(hir, false).unwrap();
        for _ in 0..12 {
            let text = text(&mut random);
            let start = random.usize(..=text.len()) * random.usize(..2);
            let case = format!("{source} in \"{}\" from {start}", text.escape_ascii());
            let (mut found, mut slots) = (
                Captures::default(),
                vec![None; plain.group_info().slot_len()],
            );
            let matches = plain
                .search_slots(&Input::new(&text).range(start..), &mut slots)
                .is_some();
            assert_eq!(
                fast.captures_at(&text, start, &mut found),
                matches,
                "{case}"
            );
            assert!(!matches || found.0 == slots, "{case}");
            assert_eq!(
                fast.find_at(&text, start),
                matches.then(|| found.whole()),
                "{case}"
            );
            assert_eq!(fast.earliest_end(&text, start).is_some(), matches, "{case}");
            for line in crate::bytes::line_spans(&text, b'\n') {
                let passes = |sieve: &Sieve| {
                    sieve
                        .find(&text, line.start)
                        .is_some_and(|at| at <= line.end)
                };
                assert!(
                    fast.sieve().is_none_or(passes) || !plain.is_match(&text[line]),
                    "{case}"
                );
            }
        }
    }
}

#[test]
fn a_decided_pattern_prefers_its_longest_match() {
    let (mut random, mut tried) = (Rng::with_seed(4), 0);
    while tried < 300 {
        let source = pattern(&mut random);
        let hir = syntax::parse_with(&source, &syntax::Config::new().utf8(false)).unwrap();
        if !is_decided(&hir) {
            continue;
        }
        tried += 1;
        let [preferred, longest] = [MatchKind::LeftmostFirst, MatchKind::All].map(|kind| {
            let config = meta::Config::new().utf8_empty(false).match_kind(kind);
            meta::Builder::new()
                .configure(config)
                .build_from_hir(&hir)
                .unwrap()
        });
        let text = text(&mut random);
        for start in (0..text.len()).filter(|&at| text[at] != b'#') {
            let input = Input::new(&text).range(start..).anchored(Anchored::Yes);
            assert_eq!(
                preferred.search_half(&input),
                longest.search_half(&input),
                "{source}"
            );
        }
    }
}

#[test]
fn a_costly_search_is_left_to_the_automaton() {
    let hir = syntax::parse("a.*a.*a.*[0-9]b").unwrap();
    let text = [&[b'a'; 5000][..], b"b"].concat();
    let chain = Chain::new(&hir, None, 2).unwrap();
    assert!(chain.find(None, &text, 0, None).is_err());
}
