//! Finds what a run has changed in the environment.

use crate::caller::CALLER_VARIABLE;
use crate::reply::{Ending, text};
use bstr::ByteSlice;
use std::collections::{BTreeMap, HashSet};
use std::ffi::CString;
use std::rc::Rc;
use tellin_shell::Shell;

/// The shell keeps these up by itself, so they are no news.
const UNREPORTED: [&str; 5] = ["PWD", "OLDPWD", "SHLVL", "_", CALLER_VARIABLE];

/// The environment as it was last seen.
#[derive(Clone)]
pub struct Exported(Rc<[CString]>);

/// The names and values of those of `pairs` that are not among `others`.
fn only_in<'a>(
    pairs: &'a [CString],
    others: &'a [CString],
) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
    let others: HashSet<&CString> = others.iter().collect();
    let variables = pairs
        .iter()
        .filter(move |pair| !others.contains(pair))
        .filter_map(|pair| pair.to_bytes().split_once_str("="));
    variables.filter(|(name, _)| {
        !UNREPORTED
            .iter()
            .any(|unreported| unreported.as_bytes() == *name)
    })
}

impl Exported {
    pub fn of(shell: &Shell) -> Self {
        Self(shell.exported())
    }

    /// How a run has left `shell`. The next call reports only later changes.
    pub fn ending(&mut self, shell: &Shell, status: i32, exited: bool) -> Ending {
        let before = std::mem::replace(&mut self.0, shell.exported());
        // The order is steady, so nearly everything is at the two ends.
        let start = before
            .iter()
            .zip(&*self.0)
            .take_while(|(old, new)| old == new)
            .count();
        let (old, new) = (&before[start..], &self.0[start..]);
        let end = old
            .iter()
            .rev()
            .zip(new.iter().rev())
            .take_while(|(old, new)| old == new)
            .count();
        let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
        let mut env: BTreeMap<_, _> = only_in(old, new)
            .map(|(name, _)| (text(name.into()), None))
            .collect();
        env.extend(
            only_in(new, old).map(|(name, value)| (text(name.into()), Some(text(value.into())))),
        );
        Ending {
            status,
            exited,
            cwd: text(shell.cwd().into()),
            env,
            extra: Default::default(),
        }
    }
}
