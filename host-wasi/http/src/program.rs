//! How the two programs start and fail.

use crate::OpenChannel;
use std::rc::Rc;
use std::time::Duration;
use tellin_os::{Invocation, Os, STDERR, STDIN, STDOUT, Task};
use tellin_text::options::{OptionError, Order};
use tellin_text::stream::Writer;
use tellin_tools::declared::{Arguments, Opt, Table, declarations, write_help};

/// Why a transfer stops. The numbers are curl's statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Protocol = 1,
    Usage = 2,
    Url = 3,
    Resolving = 6,
    Connecting = 7,
    OddReply = 8,
    CutShort = 18,
    HttpError = 22,
    Writing = 23,
    Reading = 26,
    TimedOut = 28,
    Handshake = 35,
    Redirects = 47,
    EmptyReply = 52,
    Sending = 55,
    Receiving = 56,
    Certificate = 60,
    Encoding = 61,
}

#[derive(Debug)]
pub struct Stop {
    pub cause: Cause,
    pub message: String,
    /// It is tellin that stands in the way. That is said even by a program that was asked to be silent.
    pub is_ours: bool,
}

pub type Outcome<T = ()> = Result<T, Stop>;

impl Cause {
    pub fn stop(self, message: impl Into<String>) -> Stop {
        Stop {
            cause: self,
            message: message.into(),
            is_ours: false,
        }
    }

    pub fn refusal(self, message: impl Into<String>) -> Stop {
        Stop {
            is_ours: true,
            ..self.stop(message)
        }
    }
}

pub fn show(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub struct Context {
    pub os: Rc<dyn Os>,
    pub open: OpenChannel,
    pub args: Arguments,
}

impl Context {
    pub async fn say(&self, line: String) {
        let _ = self.os.write_all(STDERR, (line + "\n").as_bytes()).await;
    }

    pub fn unsupported(&self, what: String) -> Stop {
        let message = format!("{what} is not supported");
        self.os.note_departure(&message);
        Cause::Usage.refusal(message)
    }

    /// A whole file, or standard input for `-`.
    pub async fn read(&self, path: &[u8]) -> Outcome<Vec<u8>> {
        let mut contents = Vec::new();
        let read = match path {
            b"-" => self.os.read_to_end(STDIN, &mut contents).await,
            _ => self.os.read_file(path).await.map(|all| contents = all),
        };
        read.map_err(|error| Cause::Reading.stop(format!("cannot read {}: {error}", show(path))))?;
        Ok(contents)
    }

    pub fn number<T: std::str::FromStr>(&self, option: Opt) -> Outcome<Option<T>> {
        let parse = |text| {
            let expected = || Cause::Usage.stop(format!("option {option}: expected a number"));
            show(text).parse().map_err(|_| expected())
        };
        self.args.value(option).map(parse).transpose()
    }

    /// `None` for no limit, which 0 also means.
    pub fn seconds(&self, option: Opt) -> Outcome<Option<Duration>> {
        match self.number::<f64>(option)? {
            Some(seconds) if seconds < 0.0 => {
                Err(Cause::Usage.stop(format!("option {option}: expected a positive number")))
            }
            Some(seconds) if seconds > 0.0 => Ok(Duration::try_from_secs_f64(seconds).ok()),
            _ => Ok(None),
        }
    }
}

pub struct Declaration {
    pub name: &'static str,
    pub summary: &'static str,
    pub version: &'static str,
    pub options: &'static [Table],
    /// Turns what the parser would not read into what it does.
    pub rewrite: fn(&mut Vec<u8>),
    /// It fails only before any transfer.
    pub run: for<'a> fn(&'a Context) -> Task<'a, Outcome<i32>>,
}

impl Declaration {
    pub async fn start(&self, call: Invocation, open: OpenChannel) -> i32 {
        let (name, os) = (self.name, call.os);
        let mut words: Vec<_> = call.args.into_iter().skip(1).collect();
        words.iter_mut().for_each(self.rewrite);
        let mut out = Writer::new(&os, STDOUT);
        let parsed =
            Arguments::parse_declared(&declarations(self.options), Order::Anywhere, &words);
        let outcome = match parsed {
            Ok(args) => (self.run)(&Context { os, open, args }).await,
            Err(OptionError::Help) => {
                writeln!(out, "usage: {name} [OPTION]... URL...\n{}", self.summary);
                write_help(self.options, &mut out);
                Ok(0)
            }
            Err(OptionError::Version) => {
                writeln!(out, "{}", self.version);
                Ok(0)
            }
            Err(OptionError::Invalid(message)) => Err(Cause::Usage.stop(message)),
            Err(OptionError::Unknown(message)) => {
                os.note_departure(&format!("{name}: {message}"));
                let hint = format!("`{name} --help` lists the options of tellin's {name}");
                Err(Cause::Usage.stop(format!("{message}; {hint}")))
            }
        };
        let status = outcome.unwrap_or_else(|stop| {
            out.diagnose(format!("{name}: {}\n", stop.message).into());
            stop.cause as i32
        });
        out.flush().await.map_or(1, |()| status)
    }
}
