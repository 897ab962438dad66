//! Stand-ins for text that is only known when a script runs, in a preview of it.

use crate::values::Str;
use tellin_syntax::printer;
use tellin_syntax::tree::Part;

/// Around text that is only known when the script runs. It is in hexadecimal, so nothing splits or matches it.
pub const UNKNOWN: [u8; 2] = [1, 2];

pub fn unknown(text: &[u8]) -> Str {
    let digits: String = text.iter().map(|byte| format!("{byte:02x}")).collect();
    [&UNKNOWN[..1], digits.as_bytes(), &UNKNOWN[1..]]
        .concat()
        .into()
}

/// What a substitution expands to.
pub fn stand_in(part: &Part) -> Str {
    unknown(&match part {
        Part::Substitution(body) => [b"$(", &printer::list(body)[..], b")"].concat(),
        Part::Process { writing, body } => [
            if *writing { b">(" } else { b"<(" },
            &printer::list(body)[..],
            b")",
        ]
        .concat(),
        Part::Backquoted(text, _) => [b"`", &text[..], b"`"].concat(),
        _ => Vec::new(),
    })
}
