//! Turns the bytes that programs write into what a caller is to see.

mod decoder;
mod plain;
mod screen;

pub use decoder::whole_characters;
pub use plain::plain_text;

use crate::{Display, Stream};
use plain::Plain;
use screen::Screen;

pub enum View {
    Exact,
    Plain(Box<Plain>),
    Screen(Box<Screen>),
}

impl View {
    pub fn new(display: Display) -> Self {
        match display {
            Display::Streams | Display::Merged | Display::Relayed { .. } => Self::Exact,
            Display::Plain => Self::Plain(Box::default()),
            Display::Screen => Self::Screen(Box::default()),
        }
    }

    /// The stream that output counts as.
    pub fn stream(&self, written_to: Stream) -> Stream {
        match self {
            Self::Exact => written_to,
            Self::Plain(_) | Self::Screen(_) => Stream::Stdout,
        }
    }

    /// Hands `show` whatever can no longer change. Returns the terminal's answers to the questions among `bytes`.
    pub fn push(&mut self, bytes: &[u8], show: &mut dyn FnMut(&[u8])) -> Vec<u8> {
        match self {
            Self::Exact => show(bytes),
            Self::Plain(plain) => plain.push(bytes, show),
            Self::Screen(screen) => return screen.push(bytes, show),
        }
        Vec::new()
    }

    /// Hands `show` the rest, as it stands. Returns the size of the output since the last time, if that was not text.
    pub fn flush(&mut self, is_last: bool, show: &mut dyn FnMut(&[u8])) -> Option<u64> {
        match self {
            Self::Exact => {}
            Self::Plain(plain) => return plain.flush(is_last, show),
            Self::Screen(screen) => screen.flush(show),
        }
        None
    }

    /// What a full-screen program shows.
    pub fn full_screen(&self) -> Option<String> {
        match self {
            Self::Screen(screen) => screen.full_screen(),
            Self::Exact | Self::Plain(_) => None,
        }
    }
}
