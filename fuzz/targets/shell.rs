//! The input is a script. It is coloured, parsed, printed, explained and run.

#![no_main]

mod utility;

use tellin_syntax::{Dialect, Parser, Text, printer, tokens};

struct Extended;

impl Dialect for Extended {
    fn adds_command(&self, _: &str) -> bool {
        true
    }

    fn extglob(&self) -> bool {
        true
    }

    fn alias(&self, name: &[u8]) -> Option<&[u8]> {
        (name == b"a").then_some(b"a if (a ")
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    assert_eq!(
        tokens(input).last().map_or(0, |token| token.0.end),
        input.len()
    );
    if let Ok(list) = Parser::new(&mut Text(input), &Extended, 1).whole_script() {
        printer::list(&list);
        utility::run("bash -c 'explain \"$(<program)\"; . ./program'", input);
    }
});
