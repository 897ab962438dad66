//! The conversion of line endings between the work tree and the repository.

use super::attributes::{Attributes, State};
use crate::prelude::*;
use std::rc::Rc;

/// What is done to the line endings of a file that is not binary by its attributes.
struct Endings {
    /// Only if the file looks like text, and is not stored with CRLF already.
    is_guessed: bool,
    writes_crlf: bool,
}

fn looks_like_text(contents: &[u8]) -> bool {
    let contents = contents.strip_suffix(b"\x1a").unwrap_or(contents);
    let has_lone_return = contents
        .find_iter("\r")
        .any(|at| contents.get(at + 1) != Some(&b'\n'));
    let odd = contents
        .iter()
        .filter(|&byte| byte.is_ascii_control() && !b"\x08\t\x1b\x0c\r\n".contains(byte))
        .count();
    let printable = contents
        .iter()
        .filter(|byte| !b"\r\n".contains(byte))
        .count()
        - odd;
    !has_lone_return && !contents.contains(&0) && odd <= printable / 128
}

impl Repository {
    fn refuse_filters(&self, path: &[u8], attributes: &Attributes) -> Outcome {
        let is_defined = |name: &str| {
            ["clean", "smudge", "process"]
                .iter()
                .any(|part| self.config.text(&format!("filter.{name}.{part}")).is_some())
        };
        match (
            attributes.get("filter"),
            attributes.get("ident"),
            attributes.get("working-tree-encoding"),
        ) {
            // Git LFS is set up in the user's own settings, which may not be mounted.
            (State::Value(name), ..) if name == "lfs" || is_defined(&name) => {
                unsupported!("the filter '{name}', which '{}' has,", show(path))
            }
            (_, State::Set, _) => unsupported!("the attribute ident, which '{}' has,", show(path)),
            (.., State::Value(_)) => unsupported!(
                "the attribute working-tree-encoding, which '{}' has,",
                show(path)
            ),
            _ => Ok(()),
        }
    }

    /// `None` if they are left alone.
    async fn endings(&self, path: &[u8]) -> Outcome<Option<Endings>> {
        let attributes = self.attributes_of(path).await?;
        self.refuse_filters(path, &attributes)?;
        let only_on_input = self.config.text("core.autocrlf") == Some(b"input");
        let always = self.config.flag("core.autocrlf", false);
        let name = if attributes.get("text") == State::Unspecified {
            "crlf"
        } else {
            "text"
        };
        let has_ending = attributes.has_value("eol", "lf") || attributes.has_value("eol", "crlf");
        let is_guessed = match attributes.get(name) {
            State::Unset => return Ok(None),
            State::Value(value) if value == "auto" => true,
            State::Value(value) if value == "input" => false,
            State::Set => false,
            _ if has_ending => false,
            _ if always || only_on_input => true,
            _ => return Ok(None),
        };
        let writes_crlf = match has_ending {
            true => attributes.has_value("eol", "crlf"),
            false if only_on_input || attributes.has_value(name, "input") => false,
            false => always || self.config.text("core.eol") == Some(b"crlf"),
        };
        Ok(Some(Endings {
            is_guessed,
            writes_crlf,
        }))
    }

    /// Fails if the file needs a conversion that cannot be made.
    pub async fn check_convertible(&self, path: &[u8]) -> Outcome {
        self.refuse_filters(path, &self.attributes_of(path).await?)
    }

    pub async fn to_stored_form(
        &self,
        path: &[u8],
        contents: Vec<u8>,
        stored: Option<Version>,
    ) -> Outcome<Vec<u8>> {
        let Some(endings) = self
            .endings(path)
            .await?
            .filter(|_| contents.contains_str("\r\n"))
        else {
            return Ok(contents);
        };
        if endings.is_guessed {
            let old = match stored.filter(|stored| stored.kind() == Kind::Blob) {
                Some(stored) => self.objects.blob(stored.id).await?,
                None => Rc::default(),
            };
            if !looks_like_text(&contents) || (old.contains_str("\r\n") && looks_like_text(&old)) {
                return Ok(contents);
            }
        }
        Ok(contents.replace("\r\n", "\n"))
    }

    pub async fn to_work_form(&self, path: &[u8], contents: Rc<Vec<u8>>) -> Outcome<Rc<Vec<u8>>> {
        Ok(
            match self
                .endings(path)
                .await?
                .filter(|endings| endings.writes_crlf)
            {
                Some(endings)
                    if !endings.is_guessed
                        || (looks_like_text(&contents) && !contents.contains(&b'\r')) =>
                {
                    Rc::new(contents.replace("\r\n", "\n").replace("\n", "\r\n"))
                }
                _ => contents,
            },
        )
    }
}
