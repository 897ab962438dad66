//! Signals. They have macOS's numbers when built for it, and otherwise Linux's.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Signal(u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    Default,
    Ignore,
    /// Queue it for `Os::take_signal`.
    Catch,
}

const DESCRIPTIONS: [(&str, &str); 33] = [
    ("EMT", "EMT trap"),
    ("INFO", "Information request"),
    ("HUP", "Hangup"),
    ("INT", "Interrupt"),
    ("QUIT", "Quit"),
    ("ILL", "Illegal instruction"),
    ("TRAP", "Trace/breakpoint trap"),
    ("ABRT", "Aborted"),
    ("BUS", "Bus error"),
    ("FPE", "Floating point exception"),
    ("KILL", "Killed"),
    ("USR1", "User defined signal 1"),
    ("SEGV", "Segmentation fault"),
    ("USR2", "User defined signal 2"),
    ("PIPE", "Broken pipe"),
    ("ALRM", "Alarm clock"),
    ("TERM", "Terminated"),
    ("STKFLT", "Stack fault"),
    ("CHLD", "Child exited"),
    ("CONT", "Continued"),
    ("STOP", "Stopped (signal)"),
    ("TSTP", "Stopped"),
    ("TTIN", "Stopped (tty input)"),
    ("TTOU", "Stopped (tty output)"),
    ("URG", "Urgent I/O condition"),
    ("XCPU", "CPU time limit exceeded"),
    ("XFSZ", "File size limit exceeded"),
    ("VTALRM", "Virtual timer expired"),
    ("PROF", "Profiling timer expired"),
    ("WINCH", "Window changed"),
    ("IO", "I/O possible"),
    ("PWR", "Power failure"),
    ("SYS", "Bad system call"),
];

#[rustfmt::skip]
const LINUX_NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM",
    "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO",
    "PWR", "SYS",
];
#[rustfmt::skip]
const MACOS_NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "EMT", "FPE", "KILL", "BUS", "SEGV", "SYS", "PIPE", "ALRM", "TERM",
    "URG", "STOP", "TSTP", "CONT", "CHLD", "TTIN", "TTOU", "IO", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "INFO",
    "USR1", "USR2",
];

const IS_MACOS: bool = cfg!(target_os = "macos");
/// From number 1 on.
const NAMES: [&str; 31] = if IS_MACOS { MACOS_NAMES } else { LINUX_NAMES };
const REAL_TIME_MIN: u8 = 34;
const REAL_TIME_MAX: u8 = 64;
/// macOS has no real-time signals.
const LAST: u8 = if IS_MACOS {
    NAMES.len() as u8
} else {
    REAL_TIME_MAX
};

impl Signal {
    pub const NONE: Self = Self(0);
    pub const HUP: Self = Self(1);
    pub const INT: Self = Self(2);
    pub const QUIT: Self = Self(3);
    pub const KILL: Self = Self(9);
    pub const USR1: Self = Self(if IS_MACOS { 30 } else { 10 });
    pub const USR2: Self = Self(if IS_MACOS { 31 } else { 12 });
    pub const PIPE: Self = Self(13);
    pub const ALRM: Self = Self(14);
    pub const TERM: Self = Self(15);
    pub const CHLD: Self = Self(if IS_MACOS { 20 } else { 17 });
    pub const CONT: Self = Self(if IS_MACOS { 19 } else { 18 });
    pub const STOP: Self = Self(if IS_MACOS { 17 } else { 19 });
    pub const TSTP: Self = Self(if IS_MACOS { 18 } else { 20 });
    pub const TTIN: Self = Self(21);
    pub const TTOU: Self = Self(22);
    pub const URG: Self = Self(if IS_MACOS { 16 } else { 23 });
    pub const XCPU: Self = Self(24);
    pub const XFSZ: Self = Self(25);
    pub const WINCH: Self = Self(28);

    pub fn from_number(number: i64) -> Option<Self> {
        u8::try_from(number)
            .ok()
            .filter(|&number| number <= LAST)
            .map(Self)
    }

    /// Reads a number, or a name in either case with or without `SIG`.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?.to_ascii_uppercase();
        if let Ok(number) = text.parse() {
            return Self::from_number(number);
        }
        let name = text.strip_prefix("SIG").unwrap_or(&text);
        Self::all().find(|signal| signal.name() == name)
    }

    /// Every signal that has a name.
    pub fn all() -> impl Iterator<Item = Self> {
        (1..=NAMES.len() as u8)
            .chain(REAL_TIME_MIN..=REAL_TIME_MAX)
            .filter(|&number| number <= LAST)
            .map(Self)
    }

    /// Whether its default action is to stop a process.
    pub fn stops(self) -> bool {
        matches!(self, Self::STOP | Self::TSTP | Self::TTIN | Self::TTOU)
    }

    pub const fn number(self) -> i32 {
        self.0 as i32
    }

    /// Without `SIG`.
    pub fn name(self) -> String {
        match self.0 {
            number @ 1..=31 => NAMES[usize::from(number) - 1].into(),
            REAL_TIME_MIN => "RTMIN".into(),
            number @ 35..=49 => format!("RTMIN+{}", number - REAL_TIME_MIN),
            number @ 50..REAL_TIME_MAX => format!("RTMAX-{}", REAL_TIME_MAX - number),
            REAL_TIME_MAX => "RTMAX".into(),
            number => number.to_string(),
        }
    }

    pub fn description(self) -> &'static str {
        let name = NAMES.get(usize::from(self.0).wrapping_sub(1));
        DESCRIPTIONS
            .iter()
            .find(|known| Some(&known.0) == name)
            .map_or("Real-time signal", |known| known.1)
    }
}
