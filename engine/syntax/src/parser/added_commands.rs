//! The two ways in which the grammar bends for a command that the shell adds, both only straight after a pipe: it may
//! be called `select`, and it may take `<` and `>` as arguments. The [`Dialect`](crate::Dialect) says which do.

use crate::cursor::Parser;
use crate::tree::Word;

impl Parser<'_> {
    /// Whether the `select` that comes next is a command's name, and no keyword.
    pub(super) fn sees_select_command(&mut self) -> bool {
        self.dialect.adds_command("select") && !self.sees_select_loop()
    }

    /// Tells `select name in ..` and `select name; do` from a command of that name.
    fn sees_select_loop(&mut self) -> bool {
        let start = self.at;
        self.at += "select".len();
        self.skip_blanks();
        self.at += self.plain_word_length();
        self.at += self.scan(0, |byte| matches!(byte, b' ' | b'\t' | b';' | b'\n'));
        let found = matches!(self.keyword(), "in" | "do");
        self.at = start;
        found
    }

    /// Reads `<`, `<=`, `>` or `>=` as a word, if the command that `words` begin takes one next.
    pub(super) fn angle_argument(&mut self, words: &[Word]) -> Option<Word> {
        let (name, arguments) = words.split_first()?;
        let angle = ["<=", ">=", "<", ">"]
            .into_iter()
            .find(|text| self.sees(text))?;
        if !self.dialect.takes_angle(name, arguments.len()) {
            return None;
        }
        self.at += angle.len();
        Some(Word::from_literal(angle.as_bytes()))
    }
}
