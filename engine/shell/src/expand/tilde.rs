//! `~`, `~user`, `~+`, `~-` and `~N`.

use crate::Shell;
use crate::values::Str;
use crate::variables::Symbol;
use tellin_os::UserKey;

impl Shell {
    pub(crate) fn tilde(&mut self, prefix: &[u8]) -> Str {
        let found = match prefix {
            b"" => self.home(),
            b"+" => self.text(Symbol::PWD),
            b"-" => self.text(Symbol::OLDPWD),
            [b'+' | b'-' | b'0'..=b'9', ..] => self
                .directories
                .position(prefix)
                .map(|at| self.directories.stack().swap_remove(at)),
            name => self
                .os
                .user(UserKey::Name(name))
                .map(|user| user.home.into()),
        };
        found.unwrap_or_else(|| [b"~", prefix].concat().into())
    }

    pub(crate) fn home(&mut self) -> Option<Str> {
        self.text(Symbol::HOME).or_else(|| {
            Some(
                self.os
                    .user(UserKey::Id(self.os.credentials().uid))?
                    .home
                    .into(),
            )
        })
    }

    /// Writes the home directory as `~`.
    pub(crate) fn abbreviate(&self, path: &[u8]) -> Vec<u8> {
        let home = self
            .variables
            .text(Symbol::HOME)
            .filter(|home| home.len() > 1);
        match home.and_then(|home| path.strip_prefix(&home[..])) {
            Some(rest @ ([] | [b'/', ..])) => [b"~", rest].concat(),
            _ => path.to_vec(),
        }
    }
}
