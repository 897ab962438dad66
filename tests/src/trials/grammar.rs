//! Command lines described in a `.grammar` file.
//!
//! ```text
//! sort OPTIONS ‹words¦INPUT›
//! sort OPTIONS < words
//!     -r ¦ -n ¦ -k‹1¦2›‹¦,2›
//! ```
//!
//! A paragraph has forms of a command, then indented options. `‹a¦b›` is one of its parts, `OPTIONS` is up to three of
//! the paragraph's options, and `INPUT` is the name of a new file of random text. A line that starts with `#` is a comment.

use super::Dice;

#[derive(Default)]
struct Paragraph<'a> {
    forms: Vec<&'a str>,
    options: Vec<&'a str>,
}

pub struct Grammar<'a>(Vec<Paragraph<'a>>);

/// Makes every choice, from the innermost outwards.
fn choose(dice: &mut Dice, form: &str) -> String {
    let mut text = form.to_owned();
    while let Some((before, rest)) = text.rsplit_once('‹') {
        let (choices, after) = rest.split_once('›').unwrap_or_else(|| panic!("a ‹ is not closed: {form}"));
        text = [before, dice.pick(choices), after].concat();
    }
    text
}

impl<'a> Grammar<'a> {
    pub fn parse(text: &'a str) -> Self {
        let read = |lines: &'a str| {
            let mut paragraph = Paragraph::default();
            for line in lines.lines().filter(|line| !line.starts_with('#')) {
                match line.strip_prefix("    ") {
                    Some(options) => paragraph.options.extend(options.split(" ¦ ")),
                    None => paragraph.forms.push(line),
                }
            }
            paragraph
        };
        Self(text.split("\n\n").map(read).filter(|paragraph| !paragraph.forms.is_empty()).collect())
    }

    pub fn command(&self, dice: &mut Dice) -> String {
        // A utility with many options needs more turns.
        let turns = self.0.iter().flat_map(|paragraph| std::iter::repeat_n(paragraph, 1 + paragraph.options.len() / 6));
        let paragraph = *dice.one_of(&turns.collect::<Vec<_>>());
        let count = dice.below(4).min(paragraph.options.len());
        let options: Vec<&str> = (0..count).map(|_| *dice.one_of(&paragraph.options)).collect();
        let form = dice.one_of(&paragraph.forms).replace("OPTIONS", &options.join(" "));
        let (mut command, mut files) = (choose(dice, &form), 0);
        while command.contains("INPUT") {
            files += 1;
            command =
                format!("{} > in{files}; {}", dice.untidy_input(), command.replacen("INPUT", &format!("in{files}"), 1));
        }
        command
    }
}
