//! `read` and `mapfile`.

use super::flags::Flags;
use crate::expand::{Separators, characters};
use crate::flow::{Flow, Result};
use crate::values::{Str, Value};
use crate::variables::{Key, Place, Symbol};
use crate::{Shell, quote, reject};
use std::future::poll_fn;
use std::time::Duration;
use tellin_os::{Errno, Fd, STDIN, Signal, TerminalMode, Watch};
use tellin_syntax::is_name;
use tellin_text::printf::parse_float_prefix;

const CHUNK: usize = 1 << 16;
const TIMED_OUT: i32 = 128 + 14;

/// Where a line comes from, and what ends it.
struct Request {
    fd: Fd,
    delimiter: Option<u8>,
    /// How many characters are enough.
    most: Option<usize>,
    escapes: bool,
    deadline: Option<Duration>,
}

pub async fn read(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "ersa:d:i:n:N:p:t:u:")?;
    let mut request = Request {
        escapes: !flags.has(b'r'),
        ..shell.request(&flags)?
    };
    if let Some(letter) = flags.last_of(b"nN") {
        request.most = flags
            .value(letter)
            .map(|count| shell.count(count, "number"))
            .transpose()?;
        request.delimiter = request.delimiter.filter(|_| !flags.has(b'N'));
    }
    shell.scratch.input.take_if(|_| request.fd != STDIN);
    let is_supplied = shell.scratch.input.is_some();
    match shell.read_timeout(&flags)? {
        Some(Duration::ZERO) if is_supplied => return Ok(0),
        _ if is_supplied => {}
        Some(Duration::ZERO) => {
            return Ok((shell
                .os
                .ready(&mut [Watch::readable(request.fd)], Some(Duration::ZERO))
                .await
                != Ok(1))
            .into());
        }
        timeout => {
            request.deadline = timeout.and_then(|timeout| shell.os.monotonic().checked_add(timeout))
        }
    }
    if let Some(name) = flags
        .operands
        .first()
        .filter(|name| crate::variables::split_reference(name).is_none())
    {
        return shell.not_a_name(name);
    }
    let is_special =
        request.most.is_some() || flags.on.iter().any(|letter| b"dps".contains(letter));
    let mut mode = None;
    if is_special && !is_supplied && shell.os.is_terminal(request.fd) {
        let lines = request.most.is_none() && request.delimiter == Some(b'\n');
        mode = shell
            .os
            .set_terminal_mode(
                request.fd,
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
    let status = shell.read_line(&request, &mut line).await;
    if let Some(mode) = mode {
        let _ = shell.os.set_terminal_mode(request.fd, mode);
    }
    let status = status?;
    if memchr::memchr(0, &line).is_some() {
        line.retain(|&byte| byte != 0);
    }
    let assigned = shell.assign_fields(&line, &flags, request.escapes && line.contains(&b'\\'));
    shell.scratch.line = line;
    assigned.map(|()| status)
}

pub async fn mapfile(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "d:n:O:s:tu:C:c:")?;
    let request = shell.request(&flags)?;
    let mut number = |letter: u8, what: &str| {
        flags
            .value(letter)
            .map(|text| shell.count::<i64>(text, what))
            .transpose()
    };
    let (most, origin) = (
        number(b'n', "line count")?.filter(|&most| most > 0),
        number(b'O', "array origin")?,
    );
    let (skipped, quantum) = (
        number(b's', "line count")?.unwrap_or(0),
        number(b'c', "callback quantum")?.unwrap_or(5000),
    );
    let name = flags.operands.first().cloned().unwrap_or("MAPFILE".into());
    if !is_name(&name) {
        return shell.not_a_name(&name);
    } else if quantum == 0 {
        return reject!(shell, "0: invalid callback quantum");
    }
    let symbol = shell.array_of(shell.symbols.intern(&name))?;
    if origin.is_none() || !matches!(shell.variables.get(symbol).value, Value::Indexed(_)) {
        let kept = shell
            .variables
            .get(symbol)
            .value
            .items()
            .into_iter()
            .filter(|_| origin.is_some())
            .collect();
        shell.assign_list(symbol, kept)?;
    }
    // With no line to stop at and nothing to run between lines, all the input can be read at once.
    let mut all = None;
    if most.is_none() && !flags.has(b'C') {
        let _ = shell
            .read_all(request.fd, all.insert(Vec::new()), usize::MAX)
            .await;
        shell.check_patience()?;
    }
    let mut lines = all
        .as_ref()
        .map(|all| all.split_inclusive(|&byte| Some(byte) == request.delimiter));
    let mut buffer = Vec::new();
    for count in -skipped..most.unwrap_or(i64::MAX) {
        buffer.clear();
        if lines.is_none() && shell.read_line(&request, &mut buffer).await? == 0 {
            buffer.extend(request.delimiter);
        }
        let line = match lines
            .as_mut()
            .map_or(Some(&buffer[..]), |lines| lines.next())
        {
            None | Some([]) => break,
            Some(_) if count < 0 => continue,
            Some([line @ .., last]) if flags.has(b't') && Some(*last) == request.delimiter => line,
            Some(line) => line,
        };
        let (line, index) = (
            &line[..memchr::memchr(0, line).unwrap_or(line.len())],
            origin.unwrap_or(0).saturating_add(count),
        );
        if let Some(callback) = flags.value(b'C').filter(|_| (count + 1) % quantum == 0) {
            shell
                .eval(
                    &[
                        callback,
                        format!(" {index} ").as_bytes(),
                        &quote::single(line),
                    ]
                    .concat(),
                )
                .await?;
        }
        shell.assign_place(
            Place {
                symbol,
                key: Some(Key::Index(index)),
            },
            line.into(),
            false,
        )?;
    }
    Ok(0)
}

impl Shell {
    #[inline]
    fn request(&mut self, flags: &Flags) -> Result<Request> {
        let fd = flags.value(b'u').map_or(Ok(STDIN), |fd| {
            self.count(fd, "file descriptor specification")
        })?;
        if let Some(Err(error)) = flags.has(b'u').then(|| self.os.closes_on_exec(fd)) {
            return reject!(self, "{fd}: invalid file descriptor: {error}");
        }
        let delimiter = flags
            .value(b'd')
            .map_or(b'\n', |text| text.first().copied().unwrap_or(0));
        Ok(Request {
            fd,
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
    async fn read_line(&mut self, request: &Request, line: &mut Vec<u8>) -> Result<i32> {
        let (mut counted, mut start) = (0, 0);
        while request.most.is_none_or(|most| counted < most) {
            let limit = if request.most.is_some() { 1 } else { CHUNK };
            let is_ready = match request.deadline {
                Some(_) => {
                    self.os
                        .ready(&mut [Watch::readable(request.fd)], request.deadline)
                        .await
                }
                None => Ok(1),
            };
            let count = match is_ready {
                Ok(0) => return Ok(TIMED_OUT),
                Ok(_) if let Some((text, at)) = &mut self.scratch.input => {
                    let rest = &text[*at..];
                    let count = memchr::memchr(
                        request.delimiter.unwrap_or(0),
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
                            request.fd,
                            request.delimiter.unwrap_or(0),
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
                Err(error) => return reject!(self, "read error: {}: {error}", request.fd),
            }
            let (&last, before) = line.split_last().ok_or(Flow::Failed)?;
            let is_escaped = request.escapes
                && before[start..]
                    .iter()
                    .rev()
                    .take_while(|&&byte| byte == b'\\')
                    .count()
                    % 2
                    == 1;
            if is_escaped && last == b'\n' {
                line.truncate(line.len() - 2);
            } else if !is_escaped && Some(last) == request.delimiter {
                line.pop();
                return Ok(0);
            } else if request.most.is_some() {
                let character =
                    &line[start + usize::from(request.escapes && line[start] == b'\\')..];
                let is_partial = self.variables.utf8()
                    && str::from_utf8(character).is_err_and(|error| error.error_len().is_none());
                if !character.is_empty() && !is_partial {
                    (counted, start) = (counted + usize::from(last != 0), line.len());
                }
            }
            self.spend(count.unwrap_or(0).max(64));
            if self.fuel < 0 {
                self.os.yield_now().await;
                self.check_patience()?;
                self.fuel = crate::run::FUEL;
                if request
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
            self.is_interactive() && self.traps.trapped_arrival() == Some(Signal::INT);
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

#[derive(Clone)]
struct Fields<'a> {
    rest: &'a [u8],
    separators: &'a Separators,
    escapes: bool,
    utf8: bool,
}

impl Fields<'_> {
    fn skip_blanks(&mut self) {
        while self
            .separators
            .at(self.rest)
            .is_some_and(|separator| separator.is_blank())
        {
            self.rest = &self.rest[1..];
        }
    }

    /// Takes a field and what separates it from the next.
    fn next(&mut self) -> Str {
        let mut end = 0;
        while end < self.rest.len() {
            let is_escape = self.escapes && self.rest[end] == b'\\';
            if !is_escape && self.separators.at(&self.rest[end..]).is_some() {
                break;
            }
            end += 1 + if is_escape {
                characters(&self.rest[end + 1..], self.utf8)
                    .next()
                    .map_or(0, <[u8]>::len)
            } else {
                0
            };
        }
        let field = self.unescaped(&self.rest[..end]);
        self.rest = &self.rest[end..];
        self.skip_blanks();
        if let Some(separator) = self
            .separators
            .at(self.rest)
            .filter(|_| !(self.escapes && self.rest[0] == b'\\'))
        {
            self.rest = &self.rest[separator.length()..];
            self.skip_blanks();
        }
        field
    }

    /// All that is left, without its trailing blanks; or without its separator if it is one field.
    fn remainder(&self) -> Str {
        let mut ahead = self.clone();
        let first = ahead.next();
        if ahead.rest.is_empty() {
            return first;
        }
        let mut rest = self.rest;
        while let [before @ .., last] = rest
            && self
                .separators
                .at(&[*last])
                .is_some_and(|separator| separator.is_blank())
        {
            rest = before;
        }
        self.unescaped(rest)
    }

    #[inline]
    fn unescaped(&self, text: &[u8]) -> Str {
        if !self.escapes {
            return text.into();
        }
        let (mut out, mut bytes) = (Vec::with_capacity(text.len()), text.iter().copied());
        while let Some(byte) = bytes.next() {
            out.extend(if byte == b'\\' {
                bytes.next().filter(|&escaped| escaped != b'\n')
            } else {
                Some(byte)
            });
        }
        out.into()
    }
}
