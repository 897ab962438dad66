//! Writes the patched file, its backup and its rejects.

use super::attempt::Attempt;
use super::parse::{FilePatch, Format};
use super::targets::stripped;
use super::{Patcher, opt};
use crate::support::dates::parse_date;
use crate::support::edit::Edit;
use crate::support::path::{ancestors, base_name, create_parents};
use crate::support::prelude::*;
use jiff::tz::TimeZone;
use tellin_os::Links;

impl<'a> Patcher<'a> {
    fn is_first_write(&mut self, path: &[u8]) -> bool {
        self.written.insert(path.to_vec())
    }

    pub(super) async fn append(&mut self, path: &[u8], text: &[u8]) -> Outcome {
        if path == b"-" {
            self.cx.out.put(text);
            return Ok(());
        }
        let options = if self.is_first_write(path) {
            OpenOptions::CREATE
        } else {
            OpenOptions::APPEND
        };
        Ok(self
            .cx
            .write_file(path, options, text)
            .await
            .map_err(|error| format!("**** Can't write {} : {error}", maybe_quote(path)))?)
    }

    fn remove(&self, path: &[u8]) -> Outcome {
        self.cx.os.unlink(path)?;
        _ = ancestors(path)
            .collect::<Vec<_>>()
            .iter()
            .rev()
            .try_for_each(|folder| self.cx.os.rmdir(folder));
        Ok(())
    }

    fn backup_name(&self, path: &[u8]) -> Vec<u8> {
        let value = |option| self.args.value(option).unwrap_or_default();
        let (folder, name) = path.split_at(path.len() - base_name(path).len());
        match &self.backups {
            _ if self
                .args
                .has_any(&[opt::PREFIX, opt::BASENAME_PREFIX, opt::SUFFIX]) =>
            {
                [
                    value(opt::PREFIX),
                    folder,
                    value(opt::BASENAME_PREFIX),
                    name,
                    value(opt::SUFFIX),
                ]
                .concat()
            }
            Some(backups) => backups.name(&*self.cx.os, path),
            None => [path, b".orig"].concat(),
        }
    }

    async fn back_up(&mut self, path: &[u8], original: &[u8], keeps_times: bool) -> Outcome {
        let (backup, os) = (self.backup_name(path), self.cx.os.clone());
        let (file, failed) = (os.stat(path).ok(), |error| {
            format!("**** Can't write {} : {error}", maybe_quote(&backup))
        });
        create_parents(&*os, &backup).map_err(failed)?;
        // An older backup may be a link, which must not be written through.
        let _ = os.unlink(&backup);
        let options =
            OpenOptions::CREATE_NEW.with_mode(file.map_or(0o666, |file| file.mode & 0o777));
        self.cx
            .write_file(&backup, options, original)
            .await
            .map_err(failed)?;
        Ok(file.filter(|_| keeps_times).map_or(Ok(()), |file| {
            os.set_times(
                &backup,
                Some(file.accessed),
                Some(file.modified),
                Links::Keep,
            )
        })?)
    }

    /// For `-T` and `-Z`. `old` is the file as it was.
    async fn set_time(
        &mut self,
        patch: &FilePatch<'_>,
        path: &[u8],
        old: Option<Metadata>,
        fits_badly: bool,
    ) -> Outcome {
        let zone = if self.args.has(opt::SET_UTC) {
            TimeZone::UTC
        } else {
            self.cx.time_zone().await
        };
        let [before, after] = patch
            .stamps
            .each_ref()
            .map(|stamp| parse_date(stamp, self.cx.os.now(), &zone).filter(|_| !stamp.is_empty()));
        let is_other_version = old
            .zip(before)
            .is_some_and(|(file, time)| file.modified != time && !patch.absent[0]);
        if after.is_some() && !self.args.has(opt::FORCE) && (is_other_version || fits_badly) {
            let what = if is_other_version { "time" } else { "contents" };
            writeln!(
                self.cx.out,
                "Not setting time of file {} ({what} mismatch)",
                self.quoted(path)
            );
            return Ok(());
        }
        Ok(self.cx.os.set_times(path, after, after, Links::Keep)?)
    }

    pub(super) async fn save(
        &mut self,
        patch: &FilePatch<'_>,
        [from, to]: [&[u8]; 2],
        original: &[u8],
        attempt: &Attempt,
    ) -> Outcome {
        let (args, os) = (self.args, self.cx.os.clone());

        let fits_badly = attempt.inexact || attempt.failed > 0;
        let policy = args.last_of(&[opt::BACKUP_IF_MISMATCH, opt::NO_BACKUP_IF_MISMATCH]);
        let is_cautious = policy.map_or(!args.has(opt::POSIX), |last| {
            last == opt::BACKUP_IF_MISMATCH
        });
        create_parents(&*os, to)?;
        if (args.has(opt::BACKUP) || (fits_badly && is_cautious)) && self.is_first_write(to) {
            self.back_up(
                to,
                original,
                attempt.failed < patch.hunks.len() || original.is_empty(),
            )
            .await?;
        }
        if attempt.text.is_empty()
            && ((patch.absent[1] && !args.has(opt::POSIX)) || args.has(opt::REMOVE_EMPTY_FILES))
        {
            return if os.lstat(to).is_ok() {
                self.remove(to)
            } else {
                Ok(())
            };
        }
        let old = os.stat(from).ok();
        if old.is_none() && attempt.failed > 0 {
            fail!(
                "**** Can't reopen file {} : {}",
                self.quoted(from),
                Errno::NotFound
            );
        } else if os.stat(to).is_err() {
            let written = self
                .cx
                .write_file(to, OpenOptions::CREATE_NEW, &attempt.text)
                .await;
            written
                .map_err(|error| format!("**** Can't create file {} : {error}", maybe_quote(to)))?;
        } else if attempt.failed < patch.hunks.len().max(1) || from != to {
            let edit = Edit::begin(self.cx, to).await?;
            self.cx.out.put(&attempt.text);
            edit.conclude(self.cx, Ok(()), None).await?;
        }
        patch.modes[1]
            .or(old.map(|file| file.mode))
            .map(|mode| os.chmod(to, mode & 0o777))
            .transpose()?;
        if args.has_any(&[opt::SET_TIME, opt::SET_UTC]) {
            self.set_time(patch, to, old, fits_badly).await?;
        }
        if patch.origin == Some("renamed") && from != to {
            self.remove(from)
        } else {
            Ok(())
        }
    }

    pub(super) async fn save_rejects(
        &mut self,
        patch: &FilePatch<'_>,
        result: &[u8],
        rejects: &[u8],
    ) -> Outcome<String> {
        let path = self
            .args
            .value(opt::REJECT_FILE)
            .map_or([result, b".rej"].concat(), <[u8]>::to_vec);
        let Some(first) = patch
            .hunks
            .first()
            .filter(|_| !self.args.has(opt::DRY_RUN) && path != b"-")
        else {
            return Ok(String::new());
        };
        let marks = if self.reject_format(first) == Format::Unified {
            [b"--- ", b"+++ "]
        } else {
            [b"*** ", b"--- "]
        };
        let headers = [0, 1].map(|side| {
            let name = patch.names[side]
                .as_ref()
                .and_then(|name| stripped(name, self.strip))
                .unwrap_or(b"/dev/null");
            [marks[side], name, &patch.stamps[side], b"\n"].concat()
        });
        self.append(&path, &[&headers.concat()[..], rejects].concat())
            .await?;
        Ok(format!(" -- saving rejects to file {}", self.quoted(&path)))
    }
}
