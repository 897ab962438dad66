//! Why a script could not be read.

pub(crate) type Result<T> = std::result::Result<T, Box<SyntaxError>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub line: u32,
    pub message: String,
    /// The line that holds the fault, where showing it helps.
    pub text: Option<Vec<u8>>,
    /// Whether more input could have completed the command.
    pub incomplete: bool,
    pub site: Site,
}

/// Where the fault lies, for the places that bash treats in ways of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Site {
    #[default]
    Ordinary,
    Substitution,
    /// In an array that starts on the same line, outside any block. The script can go on with the next line.
    Array,
}
