//! Other forms of a patch, made line by line: comments, counts, and text for a terminal.

use std::io::{self, Write};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Comment,
    Heading,
    HunkHeading,
    Context,
    Added,
    Removed,
    Binary,
}

/// Hands each whole line of a patch to a function, with the part that it plays.
pub struct Lines<F> {
    take: F,
    line: Vec<u8>,
    last: Part,
}

impl<F: FnMut(Part, &[u8]) -> io::Result<()>> Lines<F> {
    pub fn new(take: F) -> Self {
        Self {
            take,
            line: Vec::new(),
            last: Part::Comment,
        }
    }

    fn part(&self) -> Part {
        match (self.last, &self.line[..]) {
            (_, line) if line.starts_with(b"diff --git ") => Part::Heading,
            (Part::Heading, b"GIT binary patch\n") => Part::Binary,
            (Part::Comment | Part::Binary, _) => self.last,
            (_, [b'@', ..]) => Part::HunkHeading,
            (Part::Heading, _) => Part::Heading,
            (_, [b'+', ..]) => Part::Added,
            (_, [b'-', ..]) => Part::Removed,
            _ => Part::Context,
        }
    }
}

impl<F: FnMut(Part, &[u8]) -> io::Result<()>> Write for Lines<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let end = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1);
        self.line.extend_from_slice(&bytes[..end]);
        if self.line.ends_with(b"\n") {
            self.last = self.part();
            (self.take)(self.last, &self.line)?;
            self.line.clear();
        }
        Ok(end)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Turns a patch into lines that `git apply` passes over.
pub fn commented(output: &mut dyn Write) -> impl Write {
    Lines::new(move |part, line: &[u8]| match (part, line) {
        (Part::Binary, b"GIT binary patch\n") => output.write_all(b"#   (binary)\n"),
        (Part::Binary, _) => Ok(()),
        _ => output
            .write_all(b"#   ")
            .and_then(|()| output.write_all(line)),
    })
}

/// Whether a character could move the cursor or reorder the text, and so hide a line from its reviewer.
fn can_mislead(character: char) -> bool {
    (character.is_control() && character != '\t')
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn harmless(line: &[u8]) -> String {
    let mut text = String::new();
    for chunk in line.utf8_chunks() {
        for character in chunk.valid().chars() {
            if can_mislead(character) {
                text.extend(character.escape_default())
            } else {
                text.push(character)
            }
        }
        text += &chunk.invalid().escape_ascii().to_string();
    }
    text
}

pub fn for_terminal(output: &mut dyn Write, has_colour: bool) -> impl Write {
    Lines::new(move |part, line: &[u8]| {
        let text = harmless(&line[..line.len() - 1]);
        let colour = match part {
            Part::Comment => Some(33),
            Part::Heading => Some(1),
            Part::HunkHeading => Some(36),
            Part::Added => Some(32),
            Part::Removed => Some(31),
            Part::Context | Part::Binary => None,
        };
        match colour.filter(|_| has_colour) {
            Some(code) => writeln!(output, "\x1b[{code}m{text}\x1b[m"),
            None => writeln!(output, "{text}"),
        }
    })
}
