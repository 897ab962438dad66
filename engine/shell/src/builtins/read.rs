//! `read`.

use super::fields::Fields;
use super::flags::Flags;
use crate::flow::{Flow, Result};
use crate::separators::Separators;
use crate::shell::Extras;
use crate::state::Fuel;
use crate::values::Str;
use crate::variables::{Place, Symbol, split_reference};
use crate::{Shell, reject};
use std::future::poll_fn;
use std::time::Duration;
use tellin_os::{Errno, Fd, STDIN, Signal, TerminalMode, Watch};
use tellin_syntax::is_name;
use tellin_text::printf::parse_float_prefix;

const CHUNK: usize = 1 << 16;
const TIMED_OUT: i32 = 128 + 14;

/// Where a line comes from, and what ends it.
pub(super) struct LineSource {
    pub fd: Fd,
    /// A here document that stands in for the descriptor, and how much of it has been read.
    document: Option<(Str, usize)>,
    pub delimiter: Option<u8>,
    /// How many characters are enough.
    most: Option<usize>,
    escapes: bool,
    deadline: Option<Duration>,
}

pub async fn read(shell: &mut Shell, args: &[Str], extras: Extras) -> Result<i32> {
    let flags = shell.flags(args, "ersa:d:i:n:N:p:t:u:")?;
    let mut source = LineSource {
        escapes: !flags.has(b'r'),
        ..shell.line_source(&flags)?
    };
    if let Some(letter) = flags.last_of(b"nN") {
        source.most = flags
            .value(letter)
            .map(|count| shell.count(count, "number"))
            .transpose()?;
        source.delimiter = source.delimiter.filter(|_| !flags.has(b'N'));
    }
    source.document = extras
        .document
        .filter(|_| source.fd == STDIN)
        .map(|text| (text, 0));
    let is_supplied = source.document.is_some();
    match shell.read_timeout(&flags)? {
        Some(Duration::ZERO) if is_supplied => return Ok(0),
        _ if is_supplied => {}
        Some(Duration::ZERO) => {
            return Ok((shell
                .os
                .ready(&mut [Watch::readable(source.fd)], Some(Duration::ZERO))
                .await
                != Ok(1))
            .into());
        }
        timeout => {
            source.deadline = timeout.and_then(|timeout| shell.os.monotonic().checked_add(timeout))
        }
    }
    if let Some(name) = flags
        .operands
        .first()
        .filter(|name| split_reference(name).is_none())
    {
        return shell.not_a_name(name);
    }
    let is_special = source.most.is_some() || flags.on.iter().any(|letter| b"dps".contains(letter));
    let mut mode = None;
    if is_special && !is_supplied && shell.os.is_terminal(source.fd) {
        let lines = source.most.is_none() && source.delimiter == Some(b'\n');
        mode = shell
            .os
            .set_terminal_mode(
                source.fd,
                TerminalMode {
                    echo: !flags.has(b's'),
                    lines,
                },
            )
            .ok();
        shell.print_error(flags.value(b'p').map_or(b"", |prompt| prompt));
        shell.drain().await;
    }
    let mut line = std::mem::take(&mut shell.scratch.line);
    line.clear();
    let status = shell.read_line(&mut source, &mut line).await;
    if let Some(mode) = mode {
        let _ = shell.os.set_terminal_mode(source.fd, mode);
    }
    let status = status?;
    if memchr::memchr(0, &line).is_some() {
        line.retain(|&byte| byte != 0);
    }
    let assigned = shell.assign_fields(&line, &flags, source.escapes && line.contains(&b'\\'));
    shell.scratch.line = line;
    assigned.map(|()| status)
}

impl Shell {
    #[inline]
    pub(super) fn line_source(&mut self, flags: &Flags) -> Result<LineSource> {
        let fd = flags.value(b'u').map_or(Ok(STDIN), |fd| {
            self.count(fd, "file descriptor specification")
        })?;
        if let Some(Err(error)) = flags.has(b'u').then(|| self.os.closes_on_exec(fd)) {
            return reject!(self, "{fd}: invalid file descriptor: {error}");
        }
        let delimiter = flags
            .value(b'd')
            .map_or(b'\n', |text| text.first().copied().unwrap_or(0));
        Ok(LineSource {
            fd,
            document: None,
            delimiter: Some(delimiter),
            most: None,
            escapes: false,
            deadline: None,
        })
    }

    #[inline]
    fn read_timeout(&mut self, flags: &Flags) -> Result<Option<Duration>> {
        let seconds = |text: &[u8]| match parse_float_prefix(text) {
            (seconds, length) if length == text.len() && seconds >= 0.0 => {
                Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
            }
            _ => None,
        };
        match flags.value(b't') {
            Some(text) => seconds(text).map_or_else(
                || reject!(self, "{text}: invalid timeout specification"),
                |time| Ok(Some(time)),
            ),
            None => Ok(self
                .variables
                .text(Symbol::TMOUT)
                .and_then(|text| seconds(&text))
                .filter(|time| !time.is_zero())),
        }
    }

    /// Leaves the line without its delimiter, but with its backslashes. Gives the status for `read`.
    pub(super) async fn read_line(
        &mut self,
        source: &mut LineSource,
        line: &mut Vec<u8>,
    ) -> Result<i32> {
        let (mut counted, mut start) = (0, 0);
        while source.most.is_none_or(|most| counted < most) {
            let limit = if source.most.is_some() { 1 } else { CHUNK };
            let is_ready = match source.deadline {
                Some(_) => {
                    self.os
                        .ready(&mut [Watch::readable(source.fd)], source.deadline)
                        .await
                }
                None => Ok(1),
            };
            let count = match is_ready {
                Ok(0) => return Ok(TIMED_OUT),
                Ok(_) if let Some((text, at)) = &mut source.document => {
                    let rest = &text[*at..];
                    let count = memchr::memchr(
                        source.delimiter.unwrap_or(0),
                        &rest[..rest.len().min(limit)],
                    )
                    .map_or(rest.len().min(limit), |end| end + 1);
                    line.extend_from_slice(&rest[..count]);
                    *at += count;
                    Ok(count)
                }
                Ok(_) => {
                    poll_fn(|_| {
                        self.os.poll_read_until(
                            source.fd,
                            source.delimiter.unwrap_or(0),
                            limit,
                            line,
                        )
                    })
                    .await
                }
                Err(error) => Err(error),
            };
            match count {
                Ok(0) => return Ok(1),
                Ok(_) => {}
                Err(Errno::Interrupted) => {
                    Box::pin(self.interrupted_reading()).await?;
                    continue;
                }
                Err(error) => return reject!(self, "read error: {}: {error}", source.fd),
            }
            let (&last, before) = line.split_last().ok_or(Flow::Failed)?;
            let is_escaped = source.escapes
                && before[start..]
                    .iter()
                    .rev()
                    .take_while(|&&byte| byte == b'\\')
                    .count()
                    % 2
                    == 1;
            if is_escaped && last == b'\n' {
                line.truncate(line.len() - 2);
            } else if !is_escaped && Some(last) == source.delimiter {
                line.pop();
                return Ok(0);
            } else if source.most.is_some() {
                let character =
                    &line[start + usize::from(source.escapes && line[start] == b'\\')..];
                let is_partial = self.variables.utf8()
                    && str::from_utf8(character).is_err_and(|error| error.error_len().is_none());
                if !character.is_empty() && !is_partial {
                    (counted, start) = (counted + usize::from(last != 0), line.len());
                }
            }
            self.fuel.spend(count.unwrap_or(0).max(64));
            if self.fuel.has_run_out() {
                self.os.yield_now().await;
                self.check_patience()?;
                self.fuel = Fuel::FULL;
                if source
                    .deadline
                    .is_some_and(|deadline| self.os.monotonic() > deadline)
                {
                    return Ok(TIMED_OUT);
                }
            }
        }
        Ok(0)
    }

    async fn interrupted_reading(&mut self) -> Result<()> {
        self.notice_signals();
        let is_keyboard =
            self.role.is_interactive() && self.traps.trapped_arrival() == Some(Signal::INT);
        self.run_signal_traps().await?;
        if is_keyboard {
            Err(Flow::Abort(130))
        } else {
            Ok(())
        }
    }

    fn assign_fields(&mut self, line: &[u8], flags: &Flags, escapes: bool) -> Result<()> {
        let whole = flags.has(b'N') || (flags.operands.is_empty() && !flags.has(b'a'));
        let separators = if whole {
            Separators::new(Some(Str::EMPTY), false)
        } else {
            self.variables.separators().clone()
        };
        let mut fields = Fields {
            rest: line,
            separators: &separators,
            escapes,
            utf8: self.variables.utf8(),
        };
        fields.skip_blanks();
        if let Some(name) = flags.value(b'a') {
            let items =
                std::iter::from_fn(|| (!fields.rest.is_empty()).then(|| fields.next())).collect();
            return if is_name(name) {
                self.assign_list(self.symbols.intern(name), items)
            } else {
                self.not_a_name(name)
            };
        }
        if flags.operands.is_empty() {
            return self.assign(Symbol::REPLY, fields.unescaped(line).into());
        }
        for (index, name) in flags.operands.iter().enumerate() {
            let value = if index + 1 < flags.operands.len() {
                fields.next()
            } else {
                fields.remainder()
            };
            match self.place_named(name)? {
                Some(Place { symbol, key: None }) => self.assign(symbol, value.into())?,
                Some(place) => self.assign_place(place, value.into(), false)?,
                None => return self.not_a_name(name),
            }
        }
        Ok(())
    }
}
