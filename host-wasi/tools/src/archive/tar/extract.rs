//! Unpacks a member.

use super::header::{Header, kind};
use super::members::Members;
use super::options::{opt, warn};
use crate::archive::unpack::{Content, Unpacker};
use crate::files::remove::Removal;
use crate::support::backup::Backups;
use crate::support::children::{c_string, shell_command, spawn};
use crate::support::path::{components, trim_slashes};
use crate::support::prelude::*;
use tellin_os::{Disposition, Fd, Links, STDOUT, Signal, UserKey, WaitStatus};

/// What may be done about a file that is in the way.
const POLICIES: [Opt; 7] = [
    opt::KEEP_OLD_FILES,
    opt::SKIP_OLD_FILES,
    opt::KEEP_NEWER_FILES,
    opt::OVERWRITE,
    opt::UNLINK_FIRST,
    opt::OVERWRITE_DIR,
    opt::NO_OVERWRITE_DIR,
];

pub struct Extractor<'a> {
    args: &'a Arguments,
    pub unpacker: Unpacker,
    policy: Option<Opt>,
    backups: Option<Backups>,
    /// The bits of a mode that are restored.
    mask: u32,
    restores_owners: bool,
}

/// How to go on, with whatever was in the way dealt with.
enum Way {
    Create,
    Overwrite,
    /// The folder is to end with the mode and time that it has.
    Keep(Metadata),
    Skip,
}

impl<'a> Extractor<'a> {
    pub fn new(cx: &Context, args: &'a Arguments) -> Outcome<Self> {
        let policy = args.last_of(&POLICIES);
        if let Some((last, other)) = policy.zip(
            POLICIES
                .into_iter()
                .find(|&other| args.has(other) && Some(other) != policy),
        ) {
            usage!("'{last}' cannot be used with '{other}'");
        }
        let is_root = cx.os.credentials().effective_uid == 0;
        let decide = |yes, no| args.last_of(&[yes, no]).map_or(is_root, |last| last == yes);
        let mut unpacker = Unpacker::default();
        unpacker.is_unconfined = args.has(opt::ABSOLUTE_NAMES);
        Ok(Self {
            args,
            unpacker,
            policy,
            backups: Backups::new(cx, args.value(opt::BACKUP), args.value(opt::SUFFIX))?,
            mask: if decide(opt::SAME_PERMISSIONS, opt::NO_SAME_PERMISSIONS) {
                0o7777
            } else {
                0o777 & !cx.umask()
            },
            restores_owners: decide(opt::SAME_OWNER, opt::NO_SAME_OWNER),
        })
    }

    async fn clear_way(
        &self,
        cx: &mut Context,
        header: &Header,
        path: &[u8],
    ) -> Result<Way, Errno> {
        // The unpacker refuses what leads outside.
        let Some(old) = cx
            .os
            .lstat(path)
            .ok()
            .filter(|_| self.unpacker.may_touch(&*cx.os, path))
        else {
            return Ok(Way::Create);
        };
        let (args, is_folder) = (self.args, header.kind == kind::FOLDER);
        let leads_to_folder = cx.os.stat(path).is_ok_and(|target| target.is_dir());
        if is_folder
            && !old.is_dir()
            && leads_to_folder
            && args.has_any(&[opt::KEEP_DIRECTORY_SYMLINK, opt::DEREFERENCE])
        {
            return Ok(Way::Skip);
        } else if old.is_dir()
            && components(path).next().is_some()
            && args.has(opt::RECURSIVE_UNLINK)
        {
            let removal = Removal {
                recursive: true,
                force: true,
                ..Removal::default()
            };
            return removal
                .remove(cx, path)
                .await
                .map(|()| Way::Create)
                .map_err(|_| Errno::NotEmpty);
        }
        match self.policy {
            Some(opt::UNLINK_FIRST) if old.is_dir() && components(path).next().is_some() => {
                cx.os.rmdir(path)?
            }
            Some(opt::NO_OVERWRITE_DIR) if is_folder && old.is_dir() => return Ok(Way::Keep(old)),
            Some(opt::KEEP_OLD_FILES) if is_folder && old.is_dir() => return Ok(Way::Skip),
            Some(opt::SKIP_OLD_FILES) => return Ok(Way::Skip),
            Some(opt::KEEP_OLD_FILES) if self.backups.is_none() => return Err(Errno::Exists),
            Some(opt::KEEP_NEWER_FILES) if !old.is_dir() && old.modified >= header.time => {
                warn(
                    cx,
                    args,
                    "ignore-newer",
                    format!("Current {} is newer or same age", quote_value(path)),
                );
                return Ok(Way::Skip);
            }
            _ => {}
        }
        match &self.backups {
            Some(backups) if !old.is_dir() => {
                let backup = backups.name(&*cx.os, path);
                if args.has(opt::VERBOSE) {
                    writeln!(
                        cx.out,
                        "Renaming {} to {}",
                        quote_value(path),
                        quote_value(&backup)
                    );
                }
                cx.os.rename(path, &backup)?;
            }
            _ if self.policy == Some(opt::OVERWRITE)
                && old.is_file()
                && header.kind == kind::FILE =>
            {
                return Ok(Way::Overwrite);
            }
            _ => {}
        }
        Ok(Way::Create)
    }

    fn restore_owner(&self, cx: &mut Context, header: &Header, path: &[u8]) {
        let [uid, gid] = [0, 1].map(|index| {
            let user = cx
                .os
                .user(UserKey::Name(&header.owners[index]))
                .filter(|_| !self.args.has(opt::NUMERIC_OWNER));
            user.map_or(header.ids[index] as u32, |user| [user.uid, user.gid][index])
        });
        if let Err(error) = cx.os.chown(path, Some(uid), Some(gid), Links::Keep) {
            cx.error(format!(
                "{}: Cannot change ownership to uid {uid}, gid {gid}: {error}",
                show(path)
            ));
        }
    }

    async fn feed_command(
        &self,
        cx: &mut Context,
        members: &mut Members,
        header: &Header,
        command: &[u8],
    ) -> Outcome {
        let mut env = cx.invocation.env.to_vec();
        let facts: [(&str, Vec<u8>); 10] = [
            ("FILENAME", header.name.clone()),
            ("REALNAME", header.name.clone()),
            ("FILETYPE", b"f".into()),
            ("SIZE", header.size.to_string().into()),
            ("MODE", format!("{:04o}", header.mode).into()),
            ("MTIME", header.time.seconds.to_string().into()),
            ("UID", header.ids[0].to_string().into()),
            ("GID", header.ids[1].to_string().into()),
            ("UNAME", header.owners[0].clone()),
            ("GNAME", header.owners[1].clone()),
        ];
        env.extend(
            facts.map(|(name, value)| c_string(&[b"TAR_", name.as_bytes(), b"=", &value].concat())),
        );
        let (reading, writing) = cx.os.pipe()?;
        let child = spawn(&*cx.os, &shell_command(command), &env, &[(reading, STDIN)])?;
        cx.os.close(reading)?;
        // The command need not read it all.
        let usual = cx.os.set_disposition(Signal::PIPE, Disposition::Ignore)?;
        while let piece @ [_, ..] = members.next_piece().await?
            && cx.os.write_all(writing, piece).await.is_ok()
        {}
        cx.os
            .set_disposition(Signal::PIPE, usual)
            .and(cx.os.close(writing))?;
        let status = cx.os.wait(child).await?;
        let is_lenient = self
            .args
            .last_of(&[opt::IGNORE_COMMAND_ERROR, opt::NO_IGNORE_COMMAND_ERROR])
            == Some(opt::IGNORE_COMMAND_ERROR);
        if status != WaitStatus::Exited(0) && !is_lenient {
            cx.error(format!("{child}: Child returned status {}", status.code()));
        }
        Ok(())
    }

    pub async fn extract(
        &mut self,
        cx: &mut Context,
        members: &mut Members,
        header: &Header,
    ) -> Outcome {
        let (args, os, path) = (self.args, cx.os.clone(), trim_slashes(&header.name));
        if args.has_any(&[opt::TO_STDOUT, opt::TO_COMMAND]) {
            cx.out.flush().await?;
            return match args
                .value(opt::TO_COMMAND)
                .filter(|_| !args.has(opt::TO_STDOUT))
            {
                _ if header.kind != kind::FILE => Ok(()),
                Some(command) => self.feed_command(cx, members, header, command).await,
                None => members.copy_to(&*os, STDOUT).await,
            };
        }
        let content = match header.kind {
            kind::LABEL => return Ok(()),
            kind::FILE => Content::File,
            kind::FOLDER => Content::Folder,
            kind::HARD_LINK => Content::HardLink(header.link.clone()),
            kind::SYMLINK => Content::Symlink(header.link.clone()),
            kind::FIFO => Content::Fifo,
            other => {
                cx.error(cx.lacking(format!(
                    "{}: a member of type '{}' is not supported",
                    show(path),
                    other.escape_ascii()
                )));
                return Ok(());
            }
        };
        let (mode, time) = (
            header.mode & self.mask,
            Some(header.time).filter(|_| !args.has(opt::TOUCH)),
        );
        let created: Result<Option<Fd>, Errno> = match self.clear_way(cx, header, path).await {
            Ok(Way::Skip) => return Ok(()),
            Ok(Way::Keep(old)) => {
                let time = time.and(Some(old.modified));
                return Ok(self
                    .unpacker
                    .create(&*os, path, &content, old.mode, time)
                    .await
                    .map(drop)?);
            }
            Ok(Way::Overwrite) => os.open(path, OpenOptions::CREATE).await.map(Some),
            Ok(Way::Create) => self.unpacker.create(&*os, path, &content, mode, time).await,
            Err(error) => Err(error),
        };
        let Some(fd) =
            cx.check(created.map_err(|error| format!("{}: Cannot open: {error}", show(path))))
        else {
            return Ok(());
        };
        if self.restores_owners && header.kind != kind::HARD_LINK {
            self.restore_owner(cx, header, path);
        }
        let Some(fd) = fd else { return Ok(()) };
        let copied = members.copy_to(&*os, fd).await;
        copied.and(Unpacker::close(&*os, fd, path, mode, time).map_err(Failure::from))
    }
}
