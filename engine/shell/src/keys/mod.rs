//! What the keys of the line editor do, and its settings: the state that `bind` and `~/.inputrc` change.

mod actions;

mod notation;

pub use actions::Action;
pub use notation::{read_keys, spell_keys};

use bstr::ByteSlice;
use notation::{read_named_key, split_quoted};
use std::collections::BTreeMap;
use std::ops::Bound;

const SWITCHES_ON: &str = "bind-tty-special-chars echo-control-characters enable-active-region enable-bracketed-paste \
    enable-meta-key input-meta mark-directories match-hidden-files meta-flag output-meta page-completions \
    prefer-visible-bell";
const SWITCHES_OFF: &str = "blink-matching-paren byte-oriented colored-completion-prefix colored-stats \
    completion-ignore-case completion-map-case convert-meta disable-completion enable-keypad expand-tilde \
    history-preserve-point horizontal-scroll-mode mark-modified-lines mark-symlinked-directories \
    menu-complete-display-prefix print-completions-horizontally revert-all-at-newline show-all-if-ambiguous \
    show-all-if-unmodified show-mode-in-prompt skip-completed-text visible-stats";
const TEXT_SETTINGS: [(&str, &str); 15] = [
    ("active-region-end-color", ""),
    ("active-region-start-color", ""),
    ("bell-style", "audible"),
    ("comment-begin", "#"),
    ("completion-display-width", "-1"),
    ("completion-prefix-display-length", "0"),
    ("completion-query-items", "100"),
    ("editing-mode", "emacs"),
    ("emacs-mode-string", "@"),
    ("history-size", "0"),
    ("isearch-terminators", ""),
    ("keymap", "emacs"),
    ("keyseq-timeout", "500"),
    ("vi-cmd-mode-string", "(cmd)"),
    ("vi-ins-mode-string", "(ins)"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Binding {
    Action(Action),
    /// Keys to take as typed.
    Macro(Vec<u8>),
    /// For the shell to run.
    Command(Vec<u8>),
    /// The name of a function that the editor lacks, which it reports when the key is pressed.
    Missing(Vec<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keymap {
    Emacs,
    ViInsert,
    ViCommand,
}

/// A keymap as `bind -m` names it: with the keys that lead into it.
#[derive(Clone, Copy)]
pub struct Section(pub Keymap, pub &'static [u8]);

impl Section {
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"emacs" | b"emacs-standard" => Self(Keymap::Emacs, b""),
            b"emacs-meta" => Self(Keymap::Emacs, b"\x1b"),
            b"emacs-ctlx" => Self(Keymap::Emacs, b"\x18"),
            b"vi" | b"vi-move" | b"vi-command" => Self(Keymap::ViCommand, b""),
            b"vi-insert" => Self(Keymap::ViInsert, b""),
            _ => return None,
        })
    }
}

#[derive(Clone)]
pub struct Bindings {
    keymaps: [BTreeMap<Vec<u8>, Binding>; 3],
    settings: BTreeMap<&'static str, Vec<u8>>,
}

impl Default for Bindings {
    fn default() -> Self {
        let switches = |names: &'static str, value| names.split(' ').map(move |name| (name, value));
        let settings = switches(SWITCHES_ON, "on")
            .chain(switches(SWITCHES_OFF, "off"))
            .chain(TEXT_SETTINGS);
        let settings = settings.map(|(name, value)| (name, value.into())).collect();
        let [mut emacs, mut vi_insert, mut vi_command] = [const { BTreeMap::new() }; 3];
        for row in actions::ACTIONS {
            let entry = |keys: &&str| (keys.as_bytes().to_vec(), Binding::Action(row.action));
            let uses_meta = |keys: &&&str| keys.starts_with('\x1b') && keys.len() == 2;
            emacs.extend(row.editing.iter().map(entry));
            vi_insert.extend(
                row.editing
                    .iter()
                    .filter(|keys| !uses_meta(keys))
                    .map(entry),
            );
            vi_command.extend(row.vi_command.iter().map(entry));
        }
        vi_insert.insert(b"\x1b".to_vec(), Binding::Action(Action::ViCommandMode));
        Self {
            keymaps: [emacs, vi_insert, vi_command],
            settings,
        }
    }
}

/// The keys and the text after the colon of `"KEYS": TEXT` or `NAME: TEXT`.
fn split_binding(line: &[u8]) -> Result<(Vec<u8>, &[u8]), String> {
    let unterminated = || format!("{}: no key sequence terminator", line.as_bstr());
    let (keys, rest) = match split_quoted(line) {
        Some((keys, rest)) => (read_keys(keys), rest),
        None => {
            let end = line
                .iter()
                .skip(1)
                .position(|byte| b": \t".contains(byte))
                .ok_or_else(unterminated)?;
            (read_named_key(&line[..=end]), &line[end + 1..])
        }
    };
    let rest = rest.trim_ascii_start();
    Ok((keys, rest.strip_prefix(b":").unwrap_or(rest).trim_ascii()))
}

impl Bindings {
    pub fn get(&self, keymap: Keymap, keys: &[u8]) -> Option<&Binding> {
        self.keymaps[keymap as usize].get(keys)
    }

    /// Whether a longer sequence starts with these keys.
    pub fn is_prefix(&self, keymap: Keymap, keys: &[u8]) -> bool {
        let mut later = self.keymaps[keymap as usize]
            .range::<[u8], _>((Bound::Excluded(keys), Bound::Unbounded));
        later
            .next()
            .is_some_and(|(longer, _)| longer.starts_with(keys))
    }

    pub fn entries(
        &self,
        Section(keymap, prefix): Section,
    ) -> impl Iterator<Item = (&[u8], &Binding)> {
        self.keymaps[keymap as usize]
            .iter()
            .filter_map(move |(keys, binding)| Some((keys.strip_prefix(prefix)?, binding)))
    }

    pub fn bind(
        &mut self,
        Section(keymap, prefix): Section,
        keys: &[u8],
        binding: Option<Binding>,
    ) {
        let (keymap, keys) = (&mut self.keymaps[keymap as usize], [prefix, keys].concat());
        match binding {
            Some(binding) => keymap.insert(keys, binding),
            None => keymap.remove(&keys),
        };
    }

    pub fn settings(&self) -> impl Iterator<Item = (&'static str, &[u8])> {
        self.settings
            .iter()
            .map(|(name, value)| (*name, &value[..]))
    }

    pub fn setting(&self, name: &str) -> &[u8] {
        self.settings.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.setting(name) == b"on"
    }

    pub fn is_vi(&self) -> bool {
        self.setting("editing-mode") == b"vi"
    }

    /// Where new bindings go.
    pub fn section(&self) -> Section {
        Section::named(self.setting("keymap")).unwrap_or(Section(Keymap::Emacs, b""))
    }

    pub fn set(&mut self, name: &[u8], value: &[u8]) -> Result<(), String> {
        let known = self
            .settings
            .keys()
            .copied()
            .find(|known| known.as_bytes().eq_ignore_ascii_case(name));
        let name = known.ok_or_else(|| format!("{}: unknown variable name", name.as_bstr()))?;
        let word = value
            .split_str(" ")
            .next()
            .unwrap_or_default()
            .trim_ascii()
            .to_ascii_lowercase();
        let value = match name {
            "editing-mode" if word == b"vi" || word == b"emacs" => {
                self.settings.insert(
                    "keymap",
                    if word == b"vi" { "vi-insert" } else { "emacs" }.into(),
                );
                word
            }
            "keymap" if Section::named(&word).is_some() => word,
            "editing-mode" | "keymap" => {
                return Err(format!(
                    "{name}: could not set value to `{}'",
                    word.as_bstr()
                ));
            }
            _ if TEXT_SETTINGS.iter().any(|setting| setting.0 == name) => split_quoted(value)
                .map_or(value, |(inside, _)| inside)
                .to_vec(),
            _ => if matches!(&word[..], b"" | b"1" | b"on") {
                "on"
            } else {
                "off"
            }
            .into(),
        };
        self.settings.insert(name, value);
        Ok(())
    }

    /// Takes a binding or a `set`, as a line of `~/.inputrc` has them.
    pub fn apply(&mut self, line: &[u8]) -> Result<(), String> {
        let line = line.trim_ascii();
        if matches!(line, [] | [b'#', ..]) {
            return Ok(());
        }
        if let [b's', b'e', b't', b' ' | b'\t', rest @ ..] = line {
            let rest = rest.trim_ascii();
            let (name, value) = rest.split_at(rest.find_byteset(" \t").unwrap_or(rest.len()));
            return self.set(name, value.trim_ascii());
        }
        let (keys, target) = split_binding(line)?;
        let name = &target[..target.find_byteset(" \t").unwrap_or(target.len())];
        let binding = match split_quoted(target) {
            Some((text, _)) => Some(Binding::Macro(read_keys(text))),
            None if name.is_empty() => None,
            None => Some(
                Action::named(name)
                    .map_or_else(|| Binding::Missing(name.to_vec()), Binding::Action),
            ),
        };
        self.bind(self.section(), &keys, binding);
        Ok(())
    }

    /// Takes `"KEYS": COMMAND`, as `bind -x` does.
    pub fn apply_command(&mut self, line: &[u8]) -> Result<(), String> {
        if !line.trim_ascii().starts_with(b"\"") {
            return Err(format!(
                "{}: first non-whitespace character is not `\"'",
                line.as_bstr()
            ));
        }
        let (keys, command) = split_binding(line.trim_ascii())?;
        let command = split_quoted(command)
            .filter(|parts| parts.1.is_empty())
            .map_or(command, |parts| parts.0);
        self.bind(
            self.section(),
            &keys,
            Some(Binding::Command(command.to_vec())),
        );
        Ok(())
    }

    /// Takes a line of `bind -X`, in which the command has escapes.
    pub fn apply_listed_command(&mut self, line: &[u8]) -> Option<()> {
        let (keys, command) = split_binding(line).ok()?;
        self.bind(
            self.section(),
            &keys,
            Some(Binding::Command(read_keys(split_quoted(command)?.0))),
        );
        Some(())
    }
}
