//! The syntaxes, and what else decides how a pattern is read.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Basic,
    Extended,
    /// Extended, with C's escapes, also inside brackets, and `\y` for a word boundary.
    Awk,
    /// Basic, with bare `+` and `?`, as `find -regex` reads it.
    Emacs,
    /// No character is special.
    Fixed,
    /// PCRE2's syntax, and its rule that the first alternative wins.
    Perl,
    /// Likewise, as `grep -P` has it: `\w`, `\d` and `\b` know only ASCII, and `$` is the very end.
    GrepPerl,
    /// The `regex` crate's own syntax.
    Rust,
}

/// Which doubtful forms of a POSIX pattern are errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checks {
    None,
    /// `[:name:]` outside brackets.
    Grep,
    /// Those that `regcomp` refuses: a repetition of nothing, a stray `{`, and a basic pattern's `**`.
    Library,
    /// All of them, and a stray `)`.
    Sed,
}

/// What must surround a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Anywhere,
    Word,
    Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegexOptions {
    pub flavor: Flavor,
    pub ignore_case: bool,
    /// False in the C locale, where each byte is a character.
    pub utf8: bool,
    /// `^` and `$` match at each newline, and `.` does not match one.
    pub multiline: bool,
    /// With `multiline`: no class of a POSIX flavor matches a newline, so that many lines can be searched at once.
    pub within_lines: bool,
    pub extent: Extent,
    pub checks: Checks,
    /// False leaves out `\w`, `\<` and their like, and in a basic pattern `\+`, `\?` and `\|`.
    pub gnu_operators: bool,
}

impl RegexOptions {
    pub const fn new(flavor: Flavor) -> Self {
        Self {
            flavor,
            ignore_case: false,
            utf8: true,
            multiline: false,
            within_lines: false,
            extent: Extent::Anywhere,
            checks: Checks::None,
            gnu_operators: true,
        }
    }
}
