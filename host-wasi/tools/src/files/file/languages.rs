//! Guesses what language a text is in.

use crate::support::path::base_name;
use crate::support::prelude::*;
use tellin_text::regex::{Flavor, Regex, RegexOptions};

/// How much of the text the patterns see.
const WINDOW: usize = 8192;

const PYTHON: (&str, &str) = ("Python script", "text/x-script.python");

/// The first pattern that matches gives the name and the type.
#[rustfmt::skip]
const CLUES: &[(&str, (&str, &str))] = &[
    (r"\A(<svg|<\?xml(?s:.*)<svg)", ("SVG Scalable Vector Graphics image", "image/svg+xml")),
    (r"\A<\?xml", ("XML 1.0 document", "text/xml")),
    (r"\A<\?php", ("PHP script", "text/x-php")),
    (r"\A(diff |--- .*\n\+\+\+ .*\n@@ )", ("unified diff output", "text/x-diff")),
    (r#"\A(\.\\"|'\\"|\.TH )"#, ("troff or preprocessor input", "text/troff")),
    (r"\A(?i:@echo off)", ("DOS batch file", "text/x-msdos-batch")),
    (r"(?i)<!doctype html|\A\s*<(html|head)[ >]", ("HTML document", "text/html")),
    (r"^package [\w:]+;(?s:.*)^(use|sub|our) ", ("Perl5 module source", "text/plain")),
    (r"^import [\w.* ]+;$", ("Java source", "text/x-java")),
    (r#"\A"""|^from [\w.]+ import |^[ \t]*def \w+\(.*\):$|^class \w+(\(.*\))?:$|^import [\w.]+( as \w+)?$"#, PYTHON),
    (r"^using namespace std;|^namespace \w+\s*\{|^[ \t]*(template *<.*>$|public:|private:|protected:)", ("C++ source", "text/x-c++")),
    (r"^#(include\b|[ \t]*pragma )|^#[ \t]*ifn?def (?s:.*)^#[ \t]*(endif|define)\b|^(int|void) main\(.*\)\s*\{", ("C source", "text/x-c")),
    (r"^(all:|\.PHONY|CFLAGS|LDFLAGS)", ("makefile script", "text/x-makefile")),
    (r#"^['"]use strict['"]|^module\.exports|^(const|let|var) .*= *require\(['"]"#, ("JavaScript source", "application/javascript")),
    (r"(?i)<(html|head|title)>", ("HTML document", "text/html")),
];

/// The patterns are compiled when they are first needed.
#[derive(Default)]
pub struct Guesser(std::cell::OnceCell<Vec<Option<Regex>>>);

fn of_interpreter(command: &[u8]) -> (String, &'static str) {
    let mut words = command.split(|&byte| byte == b' ').map(base_name);
    let (name, mime) = match words.find(|word| *word != b"env").unwrap_or_default() {
        b"bash" => ("Bourne-Again shell script", "text/x-shellscript"),
        b"sh" if command.starts_with(b"/bin/sh") => ("POSIX shell script", "text/x-shellscript"),
        b"node" => ("Node.js script", "application/javascript"),
        b"ruby" => ("Ruby script", "text/x-ruby"),
        b"perl" => ("Perl script", "text/x-perl"),
        b"awk" => ("awk script", "text/x-awk"),
        name if name.starts_with(b"python") => PYTHON,
        _ => {
            let program = command.strip_prefix(b"/usr/bin/env ").unwrap_or(command);
            return (format!("a {} script", show(program)), "text/plain");
        }
    };
    (name.into(), mime)
}

/// What follows `#!`.
pub fn interpreter(text: &[u8]) -> Option<&[u8]> {
    let command = lines(text, b'\n').next()?.strip_prefix(b"#!")?.trim_ascii();
    command.starts_with(b"/").then_some(command)
}

impl Guesser {
    /// The language's name and type.
    pub fn guess(&self, text: &[u8]) -> Option<(String, &'static str)> {
        if let Some(command) = interpreter(text) {
            return Some(of_interpreter(command));
        }
        let options = RegexOptions {
            utf8: false,
            multiline: true,
            ..RegexOptions::new(Flavor::Rust)
        };
        let compile = |(pattern, _): &(&str, _)| {
            Regex::new(format!("(?R){pattern}").as_bytes(), options).ok()
        };
        let patterns = self.0.get_or_init(|| CLUES.iter().map(compile).collect());
        let start = &text[..text.len().min(WINDOW)];
        let found = patterns.iter().position(|pattern| {
            pattern
                .as_ref()
                .is_some_and(|pattern| pattern.is_match(start))
        })?;
        let (name, mime) = CLUES[found].1;
        Some((name.into(), mime))
    }
}
