//! What Git ignores, by the disk's rules and index and by the `.gitignore` files that the session has written.

use super::upper::Upper;
use crate::key::Key;
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::rc::Rc;
use tellin_machine::vfs::work_tree;
use tellin_os::{Os, finish_now};
use tellin_text::ignores::{GitUser, Ignores, Sources};

pub const GITIGNORE: &[u8] = b".gitignore";
const LONGEST_RULES: u64 = 1 << 20;

pub struct Rules {
    os: Rc<dyn Os>,
    real: PathBuf,
    /// Read when first needed, since the index can be large.
    ignores: Option<Ignores>,
    /// The folders, from the top down, whose rules are in `ignores`.
    entered: Vec<Vec<u8>>,
}

/// The session's own version of a folder's rules. One that it has removed, or that is no file, has none.
fn own_rules(upper: &Upper, folder: &Key) -> Option<Vec<u8>> {
    let (key, mut text) = (folder.child(GITIGNORE), Vec::new());
    upper.mark(&key).ok()??;
    let _ = upper
        .open(&key)
        .and_then(|file| file.take(LONGEST_RULES).read_to_end(&mut text));
    Some(text)
}

impl Rules {
    pub fn new(os: Rc<dyn Os>, real: PathBuf) -> Self {
        Self {
            os,
            real,
            ignores: None,
            entered: Vec::new(),
        }
    }

    pub fn forget(&mut self) {
        self.ignores = None;
        self.forget_folders();
    }

    pub fn forget_folders(&mut self) {
        self.entered.clear();
    }

    fn read(&self, upper: &Upper, top: &Key) -> Option<Ignores> {
        let sources = Sources {
            exclude: true,
            global: Some(GitUser::new(|name| {
                std::env::var_os(name).map(OsStringExt::into_vec)
            })),
            parents: work_tree(&self.real).is_some(),
            index: true,
            ..Sources::GITIGNORE
        };
        let mut ignores = finish_now(Ignores::new(
            &*self.os,
            self.real.as_os_str().as_bytes(),
            sources,
        ))?
        .ok()?;
        own_rules(upper, top).inspect(|text| ignores.replace_gitignore(text));
        Some(ignores)
    }

    /// Whether a rule ignores `key`, and whether Git tracks it or anything in it.
    pub fn judge(&mut self, upper: &Upper, key: &Key, is_folder: bool) -> (bool, bool) {
        let mut folder = Key::top(key.root);
        if self.ignores.is_none() {
            self.ignores = self.read(upper, &folder);
        }
        let names: Vec<&[u8]> = key.names().collect();
        let (Some(ignores), Some((name, above))) = (&mut self.ignores, names.split_last()) else {
            return (false, false);
        };
        if names.contains(&&b".git"[..]) {
            return (false, false);
        }
        let shared = self
            .entered
            .iter()
            .zip(above)
            .take_while(|(ours, theirs)| ours == *theirs)
            .count();
        self.entered.truncate(shared);
        if shared < above.len() {
            for (depth, name) in above.iter().enumerate() {
                folder = folder.child(name);
                if depth >= shared {
                    ignores.visit(depth + 1, name);
                    finish_now(ignores.enter(&*self.os));
                    own_rules(upper, &folder).inspect(|text| ignores.replace_gitignore(text));
                    self.entered.push(name.to_vec());
                }
            }
        }
        ignores.visit(names.len(), name);
        (
            ignores.decide(is_folder) == Some(true),
            ignores.is_tracked(),
        )
    }
}
