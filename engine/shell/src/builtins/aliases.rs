//! `alias` and `unalias`.

use super::for_each;
use crate::flow::Result;
use crate::values::Str;
use crate::{Shell, quote, reject};
use bstr::ByteSlice;
use std::rc::Rc;

pub fn alias(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "p")?;
    if flags.operands.is_empty() || flags.has(b'p') {
        let mut names: Vec<_> = shell.aliases.keys().cloned().collect();
        names.sort();
        names.iter().try_for_each(|name| shell.print_alias(name))?;
    }
    for_each(flags.operands, |operand| {
        match operand
            .split_once_str("=")
            .filter(|(name, _)| !name.is_empty())
        {
            Some((name, _)) if name.find_byteset(b" \t\n/$`'\"\\|&;()<>").is_some() => {
                reject!(shell, "`{}': invalid alias name", name.as_bstr())
            }
            Some((name, text)) => {
                Rc::make_mut(&mut shell.aliases).insert(name.into(), text.into());
                Ok(())
            }
            None => shell.print_alias(operand),
        }
    })
}

pub fn unalias(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "a")?;
    if flags.has(b'a') {
        shell.aliases = Rc::default();
        return Ok(0);
    }
    if flags.operands.is_empty() {
        return Err(shell.misuse(""));
    }
    for_each(flags.operands, |name| {
        Rc::make_mut(&mut shell.aliases)
            .remove(name)
            .map_or_else(|| reject!(shell, "{name}: not found"), |_| Ok(()))
    })
}

impl Shell {
    fn print_alias(&mut self, name: &Str) -> Result<()> {
        let Some(text) = self.aliases.get(name) else {
            return reject!(self, "{name}: not found");
        };
        self.print_line(&[
            if name.starts_with(b"-") {
                b"alias -- "
            } else {
                b"alias "
            },
            name,
            b"=",
            &quote::single(text),
        ]);
        Ok(())
    }
}
