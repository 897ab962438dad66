//! Redirections. The shell makes them in its own process, and keeps backups to undo them with.

use crate::compile::{Argument, Descriptor, Redirect};
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::values::{Scalar, Str, decimal};
use crate::{Shell, fail};
use bstr::ByteSlice;
use std::future::poll_fn;
use tellin_os::{Errno, Fd, OpenOptions, Protocol, STDERR, STDOUT};
use tellin_syntax::tree::RedirectOperator::{self, *};

/// Scripts own the numbers below this.
const FIRST_PRIVATE: Fd = 10;

/// A descriptor that has been changed.
#[derive(Clone)]
pub struct Saved {
    pub fd: Fd,
    /// `None` if it was closed.
    backup: Option<Fd>,
    /// It closes with its command, even if that is `exec`.
    is_substitution: bool,
}

impl Saved {
    pub fn substitution(fd: Fd) -> Self {
        Self {
            fd,
            backup: None,
            is_substitution: true,
        }
    }
}

/// What a descriptor is to become.
enum Source {
    Opened(Fd),
    Copy(Fd),
    Move(Fd),
    Closed,
}

impl Shell {
    pub(crate) async fn redirect(&mut self, redirects: &[Redirect]) -> Result<()> {
        for redirect in redirects {
            let target = self.target_text(redirect).await?;
            self.drain().await;
            let is_dup = matches!(redirect.operator, DupInput | DupOutput);
            let names_file = is_dup
                && !target
                    .strip_suffix(b"-")
                    .unwrap_or(&target)
                    .iter()
                    .all(u8::is_ascii_digit);
            let operator = match redirect.descriptor {
                Descriptor::Number(STDOUT)
                    if names_file && redirect.operator == DupOutput && !target.is_empty() =>
                {
                    WriteBoth
                }
                _ if names_file => return fail!(self, "{target}: ambiguous redirect"),
                _ => redirect.operator,
            };
            match &redirect.descriptor {
                Descriptor::Number(fd) => {
                    // Saved first, so that a file which opens as `fd` is not taken for what was there.
                    self.save_descriptor(*fd)?;
                    let source = self.source(operator, &target, redirect).await?;
                    self.install(source, *fd)?;
                }
                Descriptor::Variable(name) => {
                    let source = self.source(operator, &target, redirect).await?;
                    self.install_named(source, name)?;
                }
            }
            if matches!(operator, WriteBoth | AppendBoth) {
                self.save_descriptor(STDERR)?;
                self.install(Source::Copy(STDOUT), STDERR)?;
            }
        }
        Ok(())
    }

    /// Bash expands a program's redirections in its process, so they cannot change the shell's variables or end it.
    pub(crate) async fn redirect_for_program(&mut self, redirects: &[Redirect]) -> Result<()> {
        let is_constant = |redirect: &Redirect| matches!(redirect.target, Argument::Constant(_));
        if redirects.iter().all(is_constant) {
            return self.redirect(redirects).await;
        }
        let before = self.variables.clone();
        let result = self.redirect(redirects).await;
        self.variables = before;
        result
    }

    pub(crate) async fn target_text(&mut self, redirect: &Redirect) -> Result<Str> {
        let target = std::slice::from_ref(&redirect.target);
        if redirect.target.waits() {
            self.prepare_arguments(target).await?;
        }
        match (&redirect.target, redirect.operator) {
            (Argument::Constant(text), _) => Ok(text.clone()),
            (Argument::Word(word), HereDocument | HereDocumentTabs | HereString) => {
                self.word_text(word).map_err(|flow| {
                    if let Flow::Abort(_) | Flow::Miscalculated = flow {
                        Flow::Failed
                    } else {
                        flow
                    }
                })
            }
            _ => {
                let mut fields = Vec::new();
                self.expand_arguments(target, &mut fields)?;
                fields.pop().filter(|_| fields.is_empty()).map_or_else(
                    || fail!(self, "{}: ambiguous redirect", redirect.source),
                    Ok,
                )
            }
        }
    }

    async fn source(
        &mut self,
        operator: RedirectOperator,
        target: &Str,
        redirect: &Redirect,
    ) -> Result<Source> {
        let options = match operator {
            DupInput | DupOutput if target == "-" => return Ok(Source::Closed),
            DupInput | DupOutput => {
                let number = target.strip_suffix(b"-");
                let fd = decimal(number.unwrap_or(target)).and_then(|fd| Fd::try_from(fd).ok());
                return match fd.filter(|&fd| {
                    self.is_scripts(fd)
                        || matches!(redirect.descriptor, Descriptor::Number(same) if same == fd)
                }) {
                    Some(fd) => Ok(if number.is_some() {
                        Source::Move(fd)
                    } else {
                        Source::Copy(fd)
                    }),
                    None => fail!(self, "{}: {}", redirect.source, Errno::BadDescriptor),
                };
            }
            HereDocument | HereDocumentTabs | HereString => {
                let opened = if operator == HereString {
                    self.os.open_bytes(&[target, &b"\n"[..]].concat())
                } else {
                    self.os.open_bytes(target)
                };
                return opened.map(Source::Opened).or_else(|error| {
                    fail!(self, "cannot create temp file for here-document: {error}")
                });
            }
            Write | WriteBoth if self.options.has(Opt::NOCLOBBER) => match self.os.stat(target) {
                Ok(file) if file.is_file() => {
                    return fail!(self, "{target}: cannot overwrite existing file");
                }
                Ok(_) => OpenOptions::WRITE,
                Err(_) => OpenOptions::CREATE_NEW,
            },
            Write | WriteBoth | Clobber => OpenOptions::CREATE,
            Append | AppendBoth => OpenOptions::APPEND,
            Read => OpenOptions::READ,
            ReadWrite => OpenOptions::READ_WRITE,
        };
        self.open_target(target, options).await.map(Source::Opened)
    }

    fn is_scripts(&self, fd: Fd) -> bool {
        self.os.closes_on_exec(fd).is_ok()
            && self.saved.iter().all(|saved| saved.backup != Some(fd))
    }

    pub(super) async fn open_target(&mut self, path: &Str, options: OpenOptions) -> Result<Fd> {
        let network =
            |(prefix, protocol)| Some((protocol, path.strip_prefix(prefix)?.split_once_str("/")?));
        let socket = [(b"/dev/tcp/", Protocol::Tcp), (b"/dev/udp/", Protocol::Udp)]
            .into_iter()
            .find_map(network);
        loop {
            let opened = match socket {
                Some((protocol, (host, port))) => self.os.connect(protocol, host, port),
                None => poll_fn(|_| self.os.poll_open(path, options)).await,
            };
            match opened {
                Ok(fd) => return Ok(fd),
                Err(Errno::Interrupted) => self.check_patience()?,
                Err(error) => return fail!(self, "{path}: {error}"),
            }
        }
    }

    fn install(&mut self, source: Source, fd: Fd) -> Result<()> {
        let (Source::Opened(from) | Source::Copy(from) | Source::Move(from)) = source else {
            let _ = self.os.close(fd);
            return Ok(());
        };
        let copied = if from == fd && !matches!(source, Source::Opened(_)) {
            Ok(())
        } else {
            self.os.dup2(from, fd)
        };
        if from != fd && !matches!(source, Source::Copy(_)) {
            let _ = self.os.close(from);
        }
        copied.or_else(|error| fail!(self, "{fd}: {error}"))
    }

    /// `{name}>file`, which outlasts its command.
    fn install_named(&mut self, source: Source, name: &Str) -> Result<()> {
        let place = self.place_named(name)?.ok_or(Flow::Failed)?;
        let (Source::Opened(from) | Source::Copy(from) | Source::Move(from)) = source else {
            let fd = self
                .read(&place)
                .and_then(|value| value.integer()?.try_into().ok());
            let Some(fd) = fd else {
                return fail!(self, "{name}: ambiguous redirect");
            };
            self.save_descriptor(fd)?;
            return self.install(source, fd);
        };
        let copy = self
            .os
            .dup(from, FIRST_PRIVATE)
            .and_then(|fd| self.os.dup2(fd, fd).map(|()| fd));
        if !matches!(source, Source::Copy(_)) {
            let _ = self.os.close(from);
        }
        let fd = copy.or_else(|error| fail!(self, "{name}: {error}"))?;
        if self.options.has(Opt::VARREDIR_CLOSE) {
            self.saved.push(Saved {
                fd,
                backup: None,
                is_substitution: false,
            });
        }
        self.assign_place(place, Scalar::Integer(fd.into()), false)
            .inspect_err(|_| _ = self.os.close(fd))
    }

    pub(crate) fn move_descriptor(&self, from: Fd, to: Fd) {
        // Both numbers are known to be valid.
        let _ = self.os.dup2(from, to);
        if from != to {
            let _ = self.os.close(from);
        }
    }

    pub(crate) fn save_descriptor(&mut self, fd: Fd) -> Result<()> {
        self.try_to_save_descriptor(fd)
            .or_else(|error| fail!(self, "redirection error: cannot duplicate fd: {error}"))
    }

    pub(crate) fn try_to_save_descriptor(&mut self, fd: Fd) -> std::result::Result<(), Errno> {
        let backup = match self.os.dup(fd, FIRST_PRIVATE) {
            Ok(backup) => Some(backup),
            Err(Errno::BadDescriptor) => None,
            Err(error) => return Err(error),
        };
        // If `fd` was itself a backup, the copy takes over that job.
        let displaced = self
            .saved
            .iter_mut()
            .find(|saved| saved.backup == Some(fd))
            .map(|saved| saved.backup = backup);
        self.saved.push(Saved {
            fd,
            backup: backup.filter(|_| displaced.is_none()),
            is_substitution: false,
        });
        self.output.diversions += u32::from(fd == STDOUT);
        Ok(())
    }

    pub(crate) fn restore_descriptors(&mut self, height: usize) {
        while self.saved.len() > height {
            let Some(Saved { fd, backup, .. }) = self.saved.pop() else {
                return;
            };
            self.output.diversions = self.output.diversions.saturating_sub((fd == STDOUT).into());
            match backup {
                Some(backup) => self.move_descriptor(backup, fd),
                None => _ = self.os.close(fd),
            }
        }
    }

    /// Makes the redirections above `height` lasting.
    pub(crate) fn keep_redirects(&mut self, height: usize) {
        for saved in self.saved.split_off(height) {
            if let Some(unneeded) = saved.backup.or(saved.is_substitution.then_some(saved.fd)) {
                let _ = self.os.close(unneeded);
            }
        }
    }

    /// A child never undoes its parent's redirections, and a backup would hold a pipe open.
    pub(super) fn drop_backups(&mut self) {
        for backup in std::mem::take(&mut self.saved)
            .into_iter()
            .filter_map(|saved| saved.backup)
        {
            let _ = self.os.close(backup);
        }
    }
}
