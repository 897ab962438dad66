//! Programs that are written against [`Os`]: emulated utilities, and builtins that need nothing from the shell.

use crate::{Os, Task};
use std::ffi::CString;
use std::rc::Rc;

/// Yields its exit status.
pub type Program = fn(Invocation) -> Task<'static, i32>;

pub struct Invocation {
    pub os: Rc<dyn Os>,
    /// The program's name, then its arguments.
    pub args: Vec<Vec<u8>>,
    /// `NAME=value` pairs.
    pub env: Rc<[CString]>,
}

impl Invocation {
    pub fn var(&self, name: &str) -> Option<&[u8]> {
        self.env.iter().find_map(|pair| {
            pair.to_bytes()
                .strip_prefix(name.as_bytes())?
                .strip_prefix(b"=")
        })
    }
}
