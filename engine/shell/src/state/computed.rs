//! The state behind the variables whose values the shell works out when they are read.

use crate::options::Options;
use crate::values::Str;
use std::rc::Rc;
use tellin_os::{Fd, Os};

#[derive(Clone, Default)]
pub struct Computed {
    /// `None` until first used, and again in each subshell.
    random_seed: Option<u32>,
    last_random: u32,
    /// The time at which `SECONDS` was 0.
    pub seconds_origin: i64,
    /// How the shell was named when it started, and where.
    pub started_as: Option<(Str, Str)>,
    /// The bottom of `BASH_ARGV`: the positional parameters when something first needed it.
    pub first_arguments: Option<Rc<[Str]>>,
    /// What an assignment has added to `BASH_SUBSHELL`.
    pub subshell_offset: i64,
    pub trace_descriptor: Option<Fd>,
}

impl Computed {
    pub fn seed(&mut self, seed: u32) {
        (self.random_seed, self.last_random) = (Some(seed), 0);
    }

    pub fn forget_seed(&mut self) {
        self.random_seed = None;
    }

    /// Park and Miller's generator, folded to 15 bits, so that a seed gives the sequence it does in bash.
    pub fn next_random(&mut self, os: &dyn Os, options: Options) -> u32 {
        let mut seed = self.random_seed.unwrap_or_else(|| entropy(os));
        loop {
            seed = (u64::from(if seed == 0 { 123_459_876 } else { seed }) * 16807 % 0x7fff_ffff)
                as u32;
            let number = if options.level() <= 50 {
                seed
            } else {
                seed >> 16 ^ seed
            } & 0x7fff;
            if number != self.last_random {
                (self.random_seed, self.last_random) = (Some(seed), number);
                return number;
            }
        }
    }
}

pub fn entropy(os: &dyn Os) -> u32 {
    let mut bytes = [0; 4];
    os.fill_random(&mut bytes);
    u32::from_le_bytes(bytes)
}
