//! `bind`: shows and changes the keys and settings of the line editor.

use super::flags::Flags;
use crate::flow::Result;
use crate::keys::{Action, Binding, Bindings, Section, read_keys, spell_keys};
use crate::values::Str;
use crate::{Shell, complain, reject};
use std::rc::Rc;

pub async fn bind(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    if !shell.role.interactive {
        complain!(shell, "warning: line editing not enabled");
    }
    let flags = shell.flags(args, "lpPsSvVXf:q:u:m:r:x:")?;
    let mut shared = shell.key_bindings().await;
    let bindings = Rc::make_mut(&mut shared);
    let usual_keymap = bindings.setting("keymap").to_vec();
    if let Some(name) = flags
        .value(b'm')
        .filter(|name| bindings.set(b"keymap", name).is_err())
    {
        return reject!(shell, "`{name}': invalid keymap name");
    }
    list(shell, bindings, &flags);
    let result = change(shell, bindings, &flags).await;
    if flags.has(b'm') {
        let _ = bindings.set(b"keymap", &usual_keymap);
    }
    shell.keep_bindings(shared);
    result
}

fn keys_of(bindings: &Bindings, section: Section, action: Action) -> Vec<Vec<u8>> {
    let bound = bindings
        .entries(section)
        .filter(|(_, binding)| **binding == Binding::Action(action));
    bound.map(|(keys, _)| keys.to_vec()).collect()
}

fn quoted(keys: &[u8]) -> Vec<u8> {
    [b"\"", &spell_keys(keys)[..], b"\""].concat()
}

/// `NAME VERB "KEYS", "KEYS".`
fn describe(shell: &mut Shell, action: Action, verb: &str, keys: &[Vec<u8>]) {
    let spelled = bstr::join(", ", keys.iter().map(|keys| quoted(keys)));
    shell.print_line(&[action.name().as_bytes(), verb.as_bytes(), &spelled, b"."]);
}

fn list(shell: &mut Shell, bindings: &Bindings, flags: &Flags) {
    let section = bindings.section();
    for letter in b"lpPsSvVX"
        .iter()
        .copied()
        .filter(|&letter| flags.has(letter))
    {
        for action in Action::all().filter(|_| b"lpP".contains(&letter)) {
            let (name, keys) = (action.name().as_bytes(), keys_of(bindings, section, action));
            match (letter, keys.is_empty()) {
                (b'l', _) => shell.print_line(&[name]),
                (b'p', true) => shell.print_line(&[b"# ", name, b" (not bound)"]),
                (b'p', false) => keys
                    .iter()
                    .for_each(|keys| shell.print_line(&[&quoted(keys), b": ", name])),
                (_, true) => shell.print_line(&[name, b" is not bound to any keys"]),
                (_, false) => describe(shell, action, " can be found on ", &keys),
            }
        }
        for (keys, binding) in bindings.entries(section) {
            match (letter, binding) {
                (b'p', Binding::Missing(name)) => shell.print_line(&[&quoted(keys), b": ", name]),
                (b's', Binding::Macro(text)) | (b'X', Binding::Command(text)) => {
                    shell.print_line(&[&quoted(keys), b": ", &quoted(text)])
                }
                (b'S', Binding::Macro(text)) => {
                    shell.print_line(&[&spell_keys(keys), b" outputs ", &spell_keys(text)])
                }
                _ => {}
            }
        }
        for (name, value) in bindings.settings().filter(|(_, value)| !value.is_empty()) {
            match letter {
                b'v' => shell.print_line(&[b"set ", name.as_bytes(), b" ", value]),
                b'V' => shell.print_line(&[name.as_bytes(), b" is set to `", value, b"'"]),
                _ => {}
            }
        }
    }
}

async fn change(shell: &mut Shell, bindings: &mut Bindings, flags: &Flags<'_>) -> Result<i32> {
    let mut status = 0;
    for (letter, value) in &flags.values {
        let section = bindings.section();
        match (letter, Action::named(value)) {
            (b'f', _) => {
                let read = shell.read_inputrc(bindings, value).await;
                read.or_else(|error| reject!(shell, "{value}: cannot read: {error}"))?;
            }
            (b'q' | b'u', None) => return reject!(shell, "`{value}': unknown function name"),
            (b'q', Some(action)) => {
                let keys = keys_of(bindings, section, action);
                let verb = if keys.is_empty() {
                    " is not bound to any keys"
                } else {
                    " can be invoked via "
                };
                describe(shell, action, verb, &keys);
                status |= i32::from(keys.is_empty());
            }
            (b'u', Some(action)) => {
                keys_of(bindings, section, action)
                    .iter()
                    .for_each(|keys| bindings.bind(section, keys, None));
            }
            (b'r', _) => bindings.bind(section, &read_keys(value), None),
            (b'x', _) => bindings
                .apply_command(value)
                .or_else(|message| reject!(shell, "{message}"))?,
            _ => {}
        }
    }
    for line in flags.operands {
        if let Err(message) = bindings.apply(line) {
            shell.print_error(format!("readline: {message}\n").as_bytes());
        }
    }
    Ok(status)
}
