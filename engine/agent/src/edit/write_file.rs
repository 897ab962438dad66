//! `write-file`: standard input to a file, whole or not at all.

use super::signals::Deferred;
use super::staged::{Staged, settle_addition};
use super::turn::{STILL_LOCKED, Turn};
use crate::call::{Call, Outcome, at, failure, usage};
use crate::files::make_parents;
use bstr::ByteSlice;
use std::borrow::Cow;
use tellin_os::{Errno, OpenOptions, Os, Result, STDIN};
use tellin_text::encoding::Utf16;
use tellin_text::stream::{BLOCK, Reader};

pub const HELP: &str = "usage: write-file [-p] [-a] FILE
Writes standard input to FILE, whole or not at all, keeping its mode, owner and links.
  -p, --parents  make missing parent directories
  -a, --append   keep what FILE holds, and add to it";

/// Read before the temporary file is made, so that a kill while it waits for input seldom leaves one behind.
const READ_AHEAD: usize = 1 << 20;

/// A device or a pipe cannot be replaced.
async fn write_directly(os: &dyn Os, path: &[u8], mut input: Reader) -> Result<()> {
    let fd = os.open(path, OpenOptions::WRITE).await?;
    while let Some(chunk) = input.next_chunk().await? {
        os.write_all(fd, chunk).await?;
    }
    os.close(fd)
}

async fn stage(call: &Call, path: &[u8], input: &Reader, signals: &Deferred) -> Result<Staged> {
    let mut staged = Staged::begin(&call.os, path).await?;
    staged.write(input.buffered()).await?;
    let (mut buffer, mut has_ended) = (vec![0; BLOCK], input.ended());
    while !has_ended {
        let count = signals.read(STDIN, &mut buffer).await?;
        staged.write(&buffer[..count]).await?;
        has_ended = count == 0;
    }
    staged.seal().map(|()| staged)
}

/// The input in the encoding of the file that it is added to.
async fn matching_text<'a>(call: &Call, path: &[u8], input: &'a Reader) -> Result<Cow<'a, [u8]>> {
    let text = input.buffered();
    let Ok(mut file) = Reader::open(&call.os, path).await else {
        return Ok(text.into());
    };
    match Utf16::of(file.fill_to(4).await?).filter(|_| !text.contains(&0)) {
        None => Ok(text.into()),
        Some(order) => match order.encode(text).filter(|_| input.ended()) {
            Some(encoded) => Ok(encoded.into()),
            None => Err(Errno::Other(
                "the file is in UTF-16; convert the input with iconv",
            )),
        },
    }
}

/// The old bytes are never rewritten, so what others append meanwhile is kept.
async fn append(call: &Call, path: &[u8], input: &Reader, signals: &Deferred) -> Result<()> {
    let text = matching_text(call, path, input).await?;
    let staged = if input.ended() {
        None
    } else {
        Some(stage(call, path, input, signals).await?)
    };
    let turn = Turn::take(&call.os, path, OpenOptions::APPEND, signals).await?;
    let old_size = call.os.fstat(turn.fd)?.size;
    let added = match staged {
        Some(staged) => staged.copy_to(turn.fd).await,
        None => call.os.write_all(turn.fd, &text).await,
    };
    settle_addition(&*call.os, turn.fd, old_size, added)
}

async fn overwrite(call: &Call, path: &[u8], input: &Reader, signals: &Deferred) -> Result<()> {
    let staged = stage(call, path, input, signals).await?;
    let _turn = match Turn::take(&call.os, path, OpenOptions::WRITE, signals).await {
        Err(error @ (Errno::Interrupted | STILL_LOCKED)) => return Err(error),
        // A file that is new, or a program that is running, cannot be opened, but it can be replaced.
        turn => turn.ok(),
    };
    staged.commit().await
}

pub async fn run(call: &Call) -> Outcome<i32> {
    let options = &call.arguments;
    let [path] = &options.operands[..] else {
        return Err(usage(HELP));
    };
    // Checked first, so that the temporary file cannot take the place of a closed standard input.
    call.os.fstat(STDIN).map_err(at(path))?;
    let mut input = Reader::new(&call.os, STDIN);
    if input
        .fill_to(READ_AHEAD)
        .await
        .map_err(at(path))?
        .is_empty()
        && !call.is_given_input
    {
        let path = path.as_bstr();
        return Err(failure(format!(
            "{path}: nothing is piped or redirected to it; for an empty file, add < /dev/null"
        )));
    }
    if options.has("-p") {
        make_parents(&*call.os, path, 0o777).map_err(at(path))?;
    }
    if call.os.stat(path).is_ok_and(|found| !found.is_file()) {
        return write_directly(&*call.os, path, input)
            .await
            .map(|()| 0)
            .map_err(at(path));
    }
    let write = async |signals: &Deferred| {
        let written = match options.has("-a") {
            true => append(call, path, &input, signals).await,
            false => overwrite(call, path, &input, signals).await,
        };
        written.map(|()| 0).map_err(at(path))
    };
    Deferred::around(&call.os, write).await
}
