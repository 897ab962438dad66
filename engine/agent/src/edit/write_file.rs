//! `write-file`: standard input to a file, whole or not at all.

use super::staged::Staged;
use crate::call::{Call, Outcome, at, usage};
use crate::files::make_parents;
use tellin_os::{Errno, STDIN};
use tellin_text::options::Order;
use tellin_text::stream::Reader;

pub const HELP: &str = "usage: write-file [-p] [-a] FILE
Writes standard input to FILE, by way of a temporary file, keeping its mode and following links.
  -p, --parents  make missing parent directories
  -a, --append   keep what FILE holds, and add to it";

/// Read before the temporary file is made, so that a kill while it waits for input seldom leaves one behind.
const READ_AHEAD: usize = 1 << 20;

async fn copy(mut from: Reader, to: &Staged) -> tellin_os::Result<()> {
    while let Some(chunk) = from.next_chunk().await? {
        to.write(chunk).await?;
    }
    Ok(())
}

pub async fn run(call: &Call) -> Outcome {
    let options = call.options(HELP, Order::Anywhere)?;
    let [path] = &options.operands[..] else { return Err(usage(HELP)) };
    let write = async {
        // Checked first, so that the temporary file cannot take the place of a closed standard input.
        call.os.fstat(STDIN)?;
        if options.has("-p") {
            make_parents(&*call.os, path, 0o777)?;
        }
        let mut input = Reader::new(&call.os, STDIN);
        input.fill_to(READ_AHEAD).await?;
        let staged = Staged::begin(&call.os, path).await?;
        if options.has("-a") && staged.replaces_file() {
            match Reader::open(&call.os, path).await {
                Err(Errno::NotFound) => {}
                old => copy(old?, &staged).await?,
            }
        }
        copy(input, &staged).await?;
        staged.commit()
    };
    write.await.map(|()| 0).map_err(at(path))
}
