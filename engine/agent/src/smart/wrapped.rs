//! What `bash-smart` was asked to run.

use crate::call::{Call, Failure, Outcome, usage};
use bstr::ByteSlice;

const INVALID_REQUEST: i32 = 64;

/// As a first word, these mean something only to a shell that goes on to another command.
const SHELL_WORDS: [&str; 27] = [
    "cd", "pushd", "popd", "export", "unset", "set", "shopt", "source", ".", "alias", "declare",
    "local", "readonly", "eval", "exec", "exit", "trap", "ulimit", "umask", "if", "for", "while",
    "until", "case", "{", "(", "!",
];

pub enum Body {
    Words(Vec<Vec<u8>>),
    Expression(Vec<u8>),
}

pub struct Wrapped {
    /// Names and values.
    pub variables: Vec<(Vec<u8>, Vec<u8>)>,
    pub body: Body,
}

fn assignment(word: &[u8]) -> Option<(Vec<u8>, Vec<u8>)> {
    let (name, value) = word.split_once_str("=")?;
    let is_name = name
        .iter()
        .all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    (is_name && !name.first()?.is_ascii_digit()).then(|| (name.to_vec(), value.to_vec()))
}

fn has_operator(words: &[Vec<u8>]) -> bool {
    // These programs take operators as arguments of their own.
    let takes_operators = ["find", "expr", "test", "["]
        .iter()
        .any(|name| words[0] == name.as_bytes());
    let is_operator = |word: &Vec<u8>| match &word[..] {
        b"&&" | b"||" | b"2>&1" | b"|&" | b"&>" | b">>" | b"2>" => true,
        b"|" | b"&" | b";" | b">" | b"<" => !takes_operators,
        _ => false,
    };
    words.iter().any(is_operator)
}

impl Wrapped {
    pub async fn read(call: &Call) -> Outcome<Self> {
        let (os, name) = (&*call.os, call.shell_name);
        let mut words = &call.arguments.operands[..];
        let mut variables = Vec::new();
        // A last word such as `A=1 make` is an expression, which has its own assignments.
        while let [first, _, ..] = words
            && let Some(variable) = assignment(first)
        {
            variables.push(variable);
            words = &words[1..];
        }
        let is_program =
            |word: &[u8]| word.contains(&b'/') && os.stat(word).is_ok_and(|found| found.is_file());
        let body = match words {
            [] => return Err(usage(super::HELP)),
            [only]
                if !is_program(only) && only.find_byteset(" \t\n|&;<>()$`'\"\\*?~=").is_some() =>
            {
                Body::Expression(only.clone())
            }
            [first, ..]
                if SHELL_WORDS.iter().any(|word| word.as_bytes() == first)
                    || has_operator(words) =>
            {
                let message = format!(
                    "invalid request: bash-smart received unquoted shell syntax; pass the complete shell expression \
                     as one quoted argument, for example `{name} bash-smart -- \"cd DIR && COMMAND\"`"
                );
                call.note(format!("{name}: {message}")).await;
                return Err(Failure::Status(INVALID_REQUEST));
            }
            _ => Body::Words(words.to_vec()),
        };
        Ok(Self { variables, body })
    }
}
