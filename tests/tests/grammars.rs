//! The commands that `tests/grammars` describes give the same results from the emulated utilities as from the real ones.
//!
//! `TELLIN_SEED` tries other commands, and `TELLIN_TRIALS` more of them.

use tellin_tests::trials::{self, Grammar, grammar_text};

macro_rules! families {
    ($($family:ident),*) => {$(
        #[test]
        fn $family() {
            let text = grammar_text(stringify!($family));
            let grammar = Grammar::parse(&text);
            trials::compare(|dice| grammar.command(dice));
        }
    )*};
}

families!(
    archives, awk, compare, data, ed, files, grep, rg, sed, system, text
);
