//! Stands between the standard streams and the protocol's library, which would pass over a line that is not JSON, and
//! would wait for running calls after the client has gone.

use serde::de::IgnoredAny;
use serde_json::json;
use std::io;
use std::time::Duration;
use tokio::io::{
    AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream, ReadHalf, Stdout,
    WriteHalf,
};
use tokio::sync::Mutex;

const PARSE_ERROR: i32 = -32700;
const BUFFER: usize = 64 << 10;
/// The library refuses a longer line itself.
const LONGEST_LINE: u64 = 16 << 20;
/// For the replies to calls that a script has piped in.
const LAST_WORDS: Duration = Duration::from_millis(300);

/// Runs `serve` on a transport that leads to the standard streams, until it ends or the input does.
pub async fn relay(serve: impl AsyncFnOnce(DuplexStream) -> io::Result<()>) -> io::Result<()> {
    let (ours, theirs) = tokio::io::duplex(BUFFER);
    let (from_server, to_server) = tokio::io::split(ours);
    let (stdout, has_input_ended) = (Mutex::new(tokio::io::stdout()), std::cell::Cell::new(false));
    let input = async {
        pass_input(to_server, &stdout, &has_input_ended).await?;
        tokio::time::sleep(LAST_WORDS).await;
        Ok(())
    };
    let output = async {
        let (served, passed) = tokio::join!(serve(theirs), pass_output(from_server, &stdout));
        // A client may leave before it has said anything.
        passed.and(if has_input_ended.get() {
            Ok(())
        } else {
            served
        })
    };
    tokio::select! {
        result = input => result,
        result = output => result,
    }
}

async fn print(stdout: &Mutex<Stdout>, line: &[u8]) -> io::Result<()> {
    let mut stdout = stdout.lock().await;
    stdout.write_all(line).await?;
    stdout.flush().await
}

async fn pass_input(
    mut server: WriteHalf<DuplexStream>,
    stdout: &Mutex<Stdout>,
    has_ended: &std::cell::Cell<bool>,
) -> io::Result<()> {
    let (mut stdin, mut is_mid_line) =
        (BufReader::with_capacity(BUFFER, tokio::io::stdin()), false);
    loop {
        let mut line = Vec::new();
        if (&mut stdin)
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line)
            .await?
            == 0
        {
            has_ended.set(true);
            return server.shutdown().await;
        }
        let is_cut = line.len() as u64 == LONGEST_LINE && !line.ends_with(b"\n");
        if std::mem::replace(&mut is_mid_line, is_cut) || is_cut {
            server.write_all(&line).await?;
            continue;
        }
        let text = tellin_text::encoding::without_byte_order_mark(&line).trim_ascii();
        match serde_json::from_slice::<IgnoredAny>(text) {
            _ if text.is_empty() => {}
            Ok(_) => server.write_all(&[text, b"\n"].concat()).await?,
            Err(cause) => {
                let error =
                    json!({ "code": PARSE_ERROR, "message": format!("Parse error: {cause}") });
                let reply = json!({ "jsonrpc": "2.0", "id": null, "error": error });
                print(stdout, format!("{reply}\n").as_bytes()).await?;
            }
        }
    }
}

async fn pass_output(server: ReadHalf<DuplexStream>, stdout: &Mutex<Stdout>) -> io::Result<()> {
    let mut server = BufReader::with_capacity(BUFFER, server);
    loop {
        let mut line = Vec::new();
        if server.read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        print(stdout, &line).await?;
    }
}
