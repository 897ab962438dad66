//! How a utility declares its options, and reads their values.

use super::context::{Outcome, fail, usage};
use super::numbers::parse_size;
use super::quote::quote_value;
use std::fmt;
use tellin_text::stream::Writer;

pub type Arguments = tellin_text::options::Arguments<Opt>;

/// An option, as [`options!`] declares it. It holds the option's names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Opt(pub &'static str);

/// Its long name if it has one, for messages.
impl fmt::Display for Opt {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let names = self.0.find("--").map_or(self.0, |start| &self.0[start..]);
        formatter.write_str(names.split(['=', '[', ' ', ',']).next().unwrap_or(names))
    }
}

/// The names of some options, each with what its help says.
pub struct Table {
    pub effective: &'static [(&'static str, &'static str)],
    /// With the reason why they have no effect.
    pub idle: &'static [(&'static str, &'static str)],
}

/// Declares a module with one [`Opt`] for each option, and the `DECLARED` that parsing and `--help` go by.
///
/// The table does not mention the constants, so an option that the utility never reads does not compile. Those after
/// `@no_effect` have no constant, and give the reason in place of a description. [`tellin_text::options`] says how to
/// write the names.
///
/// ```text
/// options! {
///     mod opt;
///     WIDTH = "-w, --width=COLS": "use COLS columns",
///     @no_effect
///     "-u": "output is never held back",
/// }
/// ```
#[macro_export]
macro_rules! options {
    (
        $visibility:vis mod $module:ident;
        $($option:ident = $names:literal: $help:literal,)*
        $(@no_effect $($idle:literal: $reason:literal,)+)?
    ) => {
        #[deny(dead_code)]
        $visibility mod $module {
            use $crate::declared;

            $(pub const $option: declared::Opt = declared::Opt($names);)*

            pub const DECLARED: declared::Table = declared::Table {
                effective: &[$(($names, $help)),*],
                idle: &[$($(($idle, $reason)),+)?],
            };
        }
    };
}

/// What the parser takes.
pub fn declarations(tables: &[Table]) -> Vec<(Opt, &'static str)> {
    let all = tables
        .iter()
        .flat_map(|table| table.effective.iter().chain(table.idle));
    all.map(|&(names, _)| (Opt(names), names)).collect()
}

pub fn write_help(tables: &[Table], out: &mut Writer) {
    const WIDEST_ALIGNED: usize = 28;
    let widths = declarations(tables)
        .into_iter()
        .map(|(_, names)| names.len());
    let width = widths
        .filter(|&width| width <= WIDEST_ALIGNED)
        .max()
        .unwrap_or(0);
    for (names, help) in tables.iter().flat_map(|table| table.effective) {
        writeln!(out, "  {names:width$}  {help}");
    }
    for (names, reason) in tables.iter().flat_map(|table| table.idle) {
        writeln!(out, "  {names:width$}  no effect: {reason}");
    }
}

/// Finds which of `choices` an option's value names or abbreviates.
pub fn choose(
    option: impl fmt::Display,
    value: &[u8],
    choices: &[&'static str],
) -> Outcome<&'static str> {
    let exact = choices.iter().find(|choice| choice.as_bytes() == value);
    let mut abbreviated = choices
        .iter()
        .filter(|choice| choice.as_bytes().starts_with(value));
    match (exact, abbreviated.next(), abbreviated.next()) {
        (Some(choice), ..) | (None, Some(choice), None) => Ok(choice),
        _ => usage!(
            "invalid argument {} for ‘{option}’\nValid arguments are: {}",
            quote_value(value),
            choices.join(", ")
        ),
    }
}

/// Checks that there are from `least` to `most` operands.
pub fn expect_operands(args: &Arguments, least: usize, most: usize) -> Outcome {
    match (args.operands.get(most), args.operands.last()) {
        (Some(extra), _) => usage!("extra operand {}", quote_value(extra)),
        _ if args.operands.len() >= least => Ok(()),
        (None, Some(last)) => usage!("missing operand after {}", quote_value(last)),
        (None, None) => usage!("missing operand"),
    }
}

/// The end of a line: NUL if `zero` was given.
pub fn line_end(args: &Arguments, zero: Opt) -> u8 {
    if args.has(zero) { 0 } else { b'\n' }
}

/// The value of a numeric option, if it was given. `what` names it in the message for a bad one.
pub fn count_option(args: &Arguments, option: Opt, what: &str) -> Outcome<Option<usize>> {
    let read =
        |text| parse_size(text).ok_or_else(|| format!("invalid {what}: {}", quote_value(text)));
    Ok(args
        .value(option)
        .map(read)
        .transpose()?
        .map(|count| usize::try_from(count).unwrap_or(usize::MAX)))
}

/// Like [`count_option`], for a width or the like, which must be from 1 to about a million.
pub fn width_option(args: &Arguments, option: Opt, what: &str, default: usize) -> Outcome<usize> {
    match count_option(args, option, what)? {
        Some(width @ (0 | 0x10_0000..)) => {
            fail!("invalid {what}: ‘{width}’: Numerical result out of range")
        }
        width => Ok(width.unwrap_or(default)),
    }
}
