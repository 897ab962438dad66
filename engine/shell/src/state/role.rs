//! What kind of shell this is.

#[derive(Clone, Copy, Default)]
pub struct Role {
    /// `c` or `s`, as `$-` shows where the script comes from.
    pub input: Option<u8>,
    pub interactive: bool,
    /// It outlives its requests.
    pub persistent: bool,
    /// It has a host's requests, of which Ctrl-C costs one at most.
    pub serves: bool,
    /// How many of the saved descriptors bring a request's streams back.
    pub request_backups: usize,
    /// Its host wants a last look at it before TERM ends it.
    pub watched: bool,
    pub subshell: bool,
    /// How many subshells share this process with their parent.
    pub inline_depth: u32,
    /// It is such a subshell, but gets a process of its own as soon as it comes to something that needs one.
    pub is_tentative: bool,
    /// Its standard input is a pipe from an earlier stage.
    pub piped: bool,
    /// Its parent had redirected the standard input.
    pub redirected: bool,
    /// It only runs one builtin, as a program.
    pub program: bool,
    /// It only shows what commands would do.
    pub previews: bool,
    /// The extension that reads its output.
    pub next_stage: Option<&'static str>,
}

impl Role {
    /// Whether it talks to a person, which a subshell of an interactive shell does not.
    pub fn is_interactive(&self) -> bool {
        self.interactive && !self.subshell
    }
}
