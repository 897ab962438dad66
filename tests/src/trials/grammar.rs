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
pub fn choose(dice: &mut Dice, form: &str) -> String {
    let mut text = form.to_owned();
    while let Some((before, rest)) = text.rsplit_once('‹') {
        let (choices, after) = rest
            .split_once('›')
            .unwrap_or_else(|| panic!("a ‹ is not closed: {form}"));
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
        Self(
            text.split("\n\n")
                .map(read)
                .filter(|paragraph| !paragraph.forms.is_empty())
                .collect(),
        )
    }

    pub fn command(&self, dice: &mut Dice) -> String {
        // A utility with many options needs more turns.
        let turns = self
            .0
            .iter()
            .flat_map(|paragraph| std::iter::repeat_n(paragraph, 1 + paragraph.options.len() / 6));
        let paragraph = *dice.one_of(&turns.collect::<Vec<_>>());
        let count = dice.below(4);
        let options = paragraph.some_options(dice, count);
        let form = *dice.one_of(&paragraph.forms);
        complete(dice, form, &options)
    }

    /// A command that gives `utility` the option with one of `names`, after `others` more. Returns the option as it is
    /// written there, and the command.
    pub fn command_with(
        &self,
        dice: &mut Dice,
        utility: &str,
        names: &[String],
        others: usize,
    ) -> Option<[String; 2]> {
        let mut choices = Vec::new();
        for paragraph in &self.0 {
            for form in paragraph
                .forms
                .iter()
                .filter(|form| gives_options_to(form, utility))
            {
                let named = paragraph
                    .options
                    .iter()
                    .filter(|option| is_named(option, names));
                choices.extend(named.map(|option| (paragraph, *form, *option)));
            }
        }
        let &(paragraph, form, option) = (!choices.is_empty()).then(|| dice.one_of(&choices))?;
        let mut options = paragraph.some_options(dice, others);
        options.retain(|other| !is_named(other, names));
        let option = choose(dice, option);
        options.push(&option);
        let command = complete(dice, form, &options);
        Some([option, command])
    }
}

impl Paragraph<'_> {
    fn some_options(&self, dice: &mut Dice, count: usize) -> Vec<&str> {
        let mut left = self.options.clone();
        (0..count.min(left.len()))
            .map(|_| left.remove(dice.below(left.len())))
            .collect()
    }
}

fn complete(dice: &mut Dice, form: &str, options: &[&str]) -> String {
    let (mut command, mut files) = (
        choose(dice, &form.replace("OPTIONS", &options.join(" "))),
        0,
    );
    while command.contains("INPUT") {
        files += 1;
        let file = format!("in{files}");
        command = format!(
            "{} > {file}; {}",
            dice.untidy_input(),
            command.replacen("INPUT", &file, 1)
        );
    }
    command
}

fn gives_options_to(form: &str, utility: &str) -> bool {
    let Some((before, _)) = form.split_once("OPTIONS") else {
        return false;
    };
    let command = before
        .rsplit([';', '|', '(', '&'])
        .next()
        .unwrap_or_default();
    command.split(' ').any(|word| word == utility)
}

/// Whether an option as a command has it, such as `-n 3`, `-w8` or `--sort=size`, goes by one of `names`.
pub fn is_named(option: &str, names: &[String]) -> bool {
    let word = option.split([' ', '=']).next().unwrap_or_default();
    names.iter().any(|name| match word.as_bytes() {
        [b'-', b'0'..=b'9', ..] if name == "-NUM" => true,
        [b'-', b'-', ..] => word == name,
        _ => word.get(..2) == Some(name),
    })
}
