//! `--colors`.

use crate::search::searcher::Palette;
use crate::support::prelude::*;

const RESET: &str = "\x1b[0m";
const PARTS: [&str; 4] = ["path", "line", "column", "match"];
const NAMES: [&str; 8] = [
    "black", "red", "green", "yellow", "blue", "magenta", "cyan", "white",
];

#[derive(Clone, Copy)]
enum Color {
    Named(u8),
    Numbered(u8),
    Mixed([u8; 3]),
}

#[derive(Clone, Copy, Default)]
struct Style {
    /// Of the text, then of the background.
    colors: [Option<Color>; 2],
    bold: bool,
    underline: bool,
    intense: bool,
}

fn color(text: &str) -> Option<Color> {
    let number = |text: &str| {
        text.strip_prefix("0x")
            .map_or_else(|| text.parse(), |hex| u8::from_str_radix(hex, 16))
            .ok()
    };
    match text.split(',').collect::<Vec<_>>()[..] {
        _ if let Some(index) = NAMES.iter().position(|name| *name == text) => {
            Some(Color::Named(index as u8))
        }
        [only] => number(only).map(Color::Numbered),
        [red, green, blue] => Some(Color::Mixed([number(red)?, number(green)?, number(blue)?])),
        _ => None,
    }
}

impl Style {
    fn change(&mut self, words: &[&str]) -> Option<()> {
        match *words {
            ["none", ..] => *self = Self::default(),
            ["fg", value] => self.colors[0] = Some(color(value)?),
            ["bg", value] => self.colors[1] = Some(color(value)?),
            ["style", value] => {
                let flag = match value.strip_prefix("no").unwrap_or(value) {
                    "bold" => &mut self.bold,
                    "underline" => &mut self.underline,
                    "intense" => &mut self.intense,
                    _ => return None,
                };
                *flag = !value.starts_with("no");
            }
            _ => return None,
        }
        Some(())
    }

    fn escapes(&self) -> String {
        let colors = self.colors.iter().zip([3, 4]).filter_map(|(color, layer)| {
            Some(match (*color)? {
                Color::Named(index) if self.intense => format!("{layer}8;5;{}", index + 8),
                Color::Named(index) => format!("{layer}{index}"),
                Color::Numbered(number) => format!("{layer}8;5;{number}"),
                Color::Mixed([red, green, blue]) => format!("{layer}8;2;{red};{green};{blue}"),
            })
        });
        let styles = [(true, "0"), (self.bold, "1"), (self.underline, "4")]
            .into_iter()
            .filter(|(is_on, _)| *is_on);
        styles
            .map(|(_, code)| code.to_owned())
            .chain(colors)
            .map(|code| format!("\x1b[{code}m"))
            .collect()
    }
}

/// Each of `changes` is such as `match:fg:blue`.
pub fn palette<'a>(changes: impl Iterator<Item = &'a [u8]>) -> Outcome<Palette> {
    let usual = [
        "path:fg:magenta",
        "line:fg:green",
        "match:fg:red",
        "match:style:bold",
    ]
    .map(String::from);
    let mut styles = [Style::default(); 4];
    for change in usual
        .into_iter()
        .chain(changes.map(|change| show(change).to_lowercase()))
    {
        let words: Vec<&str> = change.split(':').collect();
        let part = PARTS.iter().position(|part| *part == words[0]);
        if part
            .and_then(|part| styles[part].change(&words[1..]))
            .is_none()
        {
            fail!(
                "invalid color spec '{change}': it is (path|line|column|match):(fg|bg|style):VALUE, or PART:none"
            );
        }
    }
    let [name, line, column, matched] = styles.map(|style| style.escapes());
    let matched = if matched == RESET {
        String::new()
    } else {
        matched
    };
    Ok(Palette {
        matched,
        name,
        line,
        offset: column.clone(),
        column,
        separator: String::new(),
        reset: RESET,
    })
}
