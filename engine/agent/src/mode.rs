//! What agent mode sets, and what the shell calls itself.

use std::ffi::CString;

/// The variables of agent mode, as `NAME=value`. `name` is what the shell calls itself.
pub fn environment(name: &str) -> Vec<CString> {
    let settings = [
        c"PAGER=cat",
        c"GIT_PAGER=cat",
        c"MANPAGER=cat",
        c"GIT_TERMINAL_PROMPT=0",
        c"GIT_EDITOR=true",
        c"DEBIAN_FRONTEND=noninteractive",
        c"PIP_NO_INPUT=1",
        c"PYTHONUNBUFFERED=1",
        c"NO_COLOR=1",
        c"CLICOLOR=0",
        c"TELLIN_AGENT=1",
    ];
    let as_grfsh: &[&std::ffi::CStr] = if name == "grfsh" {
        &[c"GRFSH_AGENT=1", c"TELLIN_NAME=grfsh"]
    } else {
        &[]
    };
    settings
        .iter()
        .chain(as_grfsh)
        .map(|&setting| setting.into())
        .collect()
}

/// What a shell that was started as `program` calls itself.
pub fn own_name(program: &[u8]) -> &'static str {
    if program.ends_with(b"grfsh") {
        "grfsh"
    } else {
        "tellin"
    }
}
