//! Replacing a file with a utility's output, all at once or not at all.

use super::path::{dir_name, join, random_name};
use super::prelude::*;
use tellin_os::Links;

pub struct Edit {
    pub path: Vec<u8>,
    temporary: Vec<u8>,
    usual_output: Writer,
    /// Whether the new contents are copied into the old file, which has other names.
    is_shared: bool,
}

impl Edit {
    /// Sends the output to a new file beside `path`, with the same mode and owner.
    pub async fn begin(cx: &mut Context, path: &[u8]) -> Outcome<Self> {
        let original = cx.os.stat(path)?;
        if !original.is_file() {
            fail!("couldn't edit {}: not a regular file", show(path));
        }
        cx.out.flush().await?;
        let temporary = join(
            dir_name(path),
            &[cx.name.as_bytes(), &random_name(&*cx.os, 6)].concat(),
        );
        let opened = cx
            .os
            .open(&temporary, OpenOptions::CREATE_NEW.with_mode(0o600))
            .await;
        let fd = opened.map_err(|error| {
            format!("couldn't open temporary file {}: {error}", show(&temporary))
        })?;
        // Only the superuser may give a file away.
        let _ = cx.os.chown(
            &temporary,
            Some(original.uid),
            Some(original.gid),
            Links::Keep,
        );
        cx.os.chmod(&temporary, original.mode)?;
        let usual_output = std::mem::replace(&mut cx.out, Writer::new(&cx.os, fd));
        Ok(Self {
            path: path.to_vec(),
            temporary,
            usual_output,
            is_shared: false,
        })
    }

    /// Like [`Edit::begin`], for a utility whose original rewrites the file itself, so that every link to it sees the change.
    pub async fn begin_through_links(cx: &mut Context, path: &[u8]) -> Outcome<Self> {
        let path = cx.os.real_path(path)?;
        cx.os
            .access(&path, tellin_os::Access::Write)
            .map_err(|error| format!("{}: {error}", show(&path)))?;
        let is_shared = cx.os.stat(&path)?.links > 1;
        Ok(Self {
            is_shared,
            ..Self::begin(cx, &path).await?
        })
    }

    async fn copy_back(&self, cx: &Context) -> Result<(), Errno> {
        let mut reader = Reader::open(&cx.os, &self.temporary).await?;
        let target = Reader::owning(&cx.os, cx.os.open(&self.path, OpenOptions::CREATE).await?);
        while let Some(chunk) = reader.next_chunk().await? {
            cx.os.write_all(target.fd(), chunk).await?;
        }
        Ok(())
    }

    /// Puts the new file in place if `outcome` is a success, and passes that on.
    pub async fn conclude<T>(
        self,
        cx: &mut Context,
        outcome: Outcome<T>,
        backup: Option<&[u8]>,
    ) -> Outcome<T> {
        if outcome.is_err() {
            self.abandon(cx);
            return outcome;
        }
        let result = cx.out.flush().await;
        let result =
            result.and_then(|()| backup.map_or(Ok(()), |backup| cx.os.rename(&self.path, backup)));
        if self.is_shared
            && result.is_ok()
            && let Err(error) = self.copy_back(cx).await
        {
            cx.out = self.usual_output;
            fail!(
                "cannot write {}: {error}; its new contents are in {}",
                show(&self.path),
                show(&self.temporary)
            );
        }
        let result = result.and_then(|()| {
            if self.is_shared {
                Ok(())
            } else {
                cx.os.rename(&self.temporary, &self.path)
            }
        });
        let result =
            result.map_err(|error| format!("cannot replace {}: {error}", show(&self.path)));
        self.abandon(cx);
        result?;
        outcome
    }

    /// Leaves the file as it was.
    pub fn abandon(self, cx: &mut Context) {
        let _ = cx.os.close(cx.out.fd());
        let _ = cx.os.unlink(&self.temporary);
        cx.out = self.usual_output;
    }
}
