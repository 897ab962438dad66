//! Text as characters: in UTF-8 or as bytes, as the locale has it.

use tellin_text::pattern::Pattern;

/// A byte that is not part of a UTF-8 character counts as one of its own.
pub fn characters(mut text: &[u8], utf8: bool) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let is_wide = !text.first()?.is_ascii() && utf8;
        text.split_off(
            ..if is_wide {
                bstr::decode_utf8(text).0.map_or(1, char::len_utf8)
            } else {
                1
            },
        )
    })
}

/// `operator` is `^` for upper case, `,` for lower case, or `~` to swap them.
pub fn change_case(
    text: &[u8],
    operator: u8,
    all: bool,
    pattern: Option<&Pattern>,
    utf8: bool,
) -> Vec<u8> {
    if all && pattern.is_none() && operator != b'~' && text.is_ascii() {
        return if operator == b'^' {
            text.to_ascii_uppercase()
        } else {
            text.to_ascii_lowercase()
        };
    }
    let mut out = Vec::with_capacity(text.len());
    for (index, bytes) in characters(text, utf8).enumerate() {
        let applies = (all || index == 0) && pattern.is_none_or(|pattern| pattern.matches(bytes));
        let changed = bstr::decode_utf8(bytes)
            .0
            .filter(|_| applies)
            .map(|character| -> String {
                let raises = operator == b'^' || (operator == b'~' && character.is_lowercase());
                if raises {
                    character.to_uppercase().collect()
                } else {
                    character.to_lowercase().collect()
                }
            });
        out.extend_from_slice(
            changed
                .as_ref()
                .filter(|text| text.chars().count() == 1)
                .map_or(bytes, String::as_bytes),
        );
    }
    out
}
