//! UTF-8 that arrives in pieces.

use std::borrow::Cow;

/// `bytes` without a last character that has yet to arrive in full.
pub fn whole_characters(bytes: &[u8]) -> &[u8] {
    let is_unfinished = |start: &usize| {
        str::from_utf8(&bytes[*start..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    let end = (bytes.len().saturating_sub(3)..bytes.len()).find(is_unfinished);
    &bytes[..end.unwrap_or(bytes.len())]
}

#[derive(Default)]
pub struct Decoder {
    unfinished: Vec<u8>,
}

impl Decoder {
    /// What is not UTF-8 becomes U+FFFD.
    pub fn decode<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, str> {
        if !self.unfinished.is_empty() {
            let joined = [&std::mem::take(&mut self.unfinished), bytes].concat();
            return self.decode(&joined).into_owned().into();
        }
        let whole = whole_characters(bytes);
        self.unfinished.extend(&bytes[whole.len()..]);
        String::from_utf8_lossy(whole)
    }

    pub fn finish(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.unfinished)).into_owned()
    }
}
