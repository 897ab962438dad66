//! `wget`, for single files.

use crate::exchange::Patience;
use crate::output::Output;
use crate::program::{Cause, Context, Declaration, Outcome, Stop, show};
use crate::request::{Body, FORM_ENCODED, Headers, Part, Request};
use crate::response::Response;
use crate::url::Url;
use bstr::ByteSlice;
use percent_encoding::percent_decode_str;
use std::time::Duration;

tellin_tools::options! {
    mod opt;
    OUTPUT_DOCUMENT = "-O, --output-document=FILE": "write all to FILE, or with - to standard output",
    DIRECTORY_PREFIX = "-P, --directory-prefix=FOLDER": "or put each file in FOLDER",
    QUIET = "-q, --quiet": "say nothing, unless tellin refuses the request",
    SERVER_RESPONSE = "-S, --server-response": "print the headers on standard error",
    SPIDER = "--spider": "only see whether it is there",
    HEADER = "--header=LINE": "send a header",
    USER_AGENT = "-U, --user-agent=NAME": "send this name",
    POST_DATA = "--post-data=TEXT": "post it",
    POST_FILE = "--post-file=FILE": "post the file",
    TIMEOUT = "-T, --timeout=SECONDS": "give up when nothing happens for this long",
    TRIES = "-t, --tries=N": "try N times when the server gives no answer, by default 20; 0 is for ever",
    @no_effect
    "--no-verbose, --show-progress, --progress=KIND": "one line is said about each file",
}

pub const WGET: Declaration = Declaration {
    name: "wget",
    summary: "Fetch files from the hosts that --allow-net names.",
    version: "GNU Wget 1.21.3 built for tellin.",
    options: &[opt::DECLARED],
    rewrite: |word| match &word[..] {
        b"-nv" => *word = b"--no-verbose".into(),
        b"-V" => *word = b"--version".into(),
        b"-h" => *word = b"--help".into(),
        _ => {}
    },
    run: |cx| Box::pin(run(cx)),
};

const MOST_REDIRECTS: usize = 20;
const USUAL_TRIES: u64 = 20;
const LONGEST_DELAY: u64 = 10;

const GENERAL_ERROR: i32 = 1;
const FILE_ERROR: i32 = 3;
const NETWORK_ERROR: i32 = 4;
const CERTIFICATE_ERROR: i32 = 5;
const LOGIN_ERROR: i32 = 6;
const SERVER_ERROR: i32 = 8;

fn status_for(stop: &Stop) -> i32 {
    match stop.cause {
        Cause::Protocol | Cause::Usage | Cause::Url => GENERAL_ERROR,
        Cause::Reading | Cause::Writing => FILE_ERROR,
        Cause::Certificate => CERTIFICATE_ERROR,
        Cause::HttpError | Cause::Redirects => SERVER_ERROR,
        _ => NETWORK_ERROR,
    }
}

/// A name that no file has yet.
fn free_name(cx: &Context, url: &Url) -> Vec<u8> {
    let name = Some(url.file_name()).filter(|name| !name.is_empty());
    let mut written = name.unwrap_or("index.html").to_owned();
    written.extend(url.query.iter().map(|query| format!("?{query}")));
    let mut name = Vec::new();
    for byte in percent_decode_str(&written) {
        match byte {
            b'/' | ..b' ' => name.extend(format!("%{byte:02X}").bytes()),
            _ => name.push(byte),
        }
    }
    let folder = cx.args.value(opt::DIRECTORY_PREFIX).unwrap_or(b".");
    let first = [folder, b"/", &name].concat();
    let (mut path, mut number) = (first.clone(), 0u64);
    while cx.os.lstat(&path).is_ok() {
        number += 1;
        path = [&first, format!(".{number}").as_bytes()].concat();
    }
    path
}

struct Fetcher<'a> {
    cx: &'a Context,
    patience: Patience,
    tries: u64,
    headers: Headers,
    body: Option<Body>,
    /// For `-O`.
    document: Option<Output<'a>>,
}

impl<'a> Fetcher<'a> {
    async fn new(cx: &'a Context) -> Outcome<Self> {
        let (args, mut headers) = (&cx.args, Headers::default());
        (args.values(opt::HEADER)).try_for_each(|line| headers.add_line(cx, line))?;
        headers.suggest(
            "User-Agent",
            args.value(opt::USER_AGENT).unwrap_or(b"Wget/1.21.3"),
        );
        headers.suggest("Accept", "*/*");
        headers.suggest("Accept-Encoding", "identity");
        let posted = match args.value(opt::POST_FILE) {
            Some(path) => Some(Part::of_file(cx, path).await?),
            None => args
                .value(opt::POST_DATA)
                .map(|text| Part::Bytes(text.into())),
        };
        let timeout = cx.seconds(opt::TIMEOUT)?;
        Ok(Self {
            cx,
            patience: Patience {
                connecting: timeout,
                idle: timeout,
                ..Patience::default()
            },
            tries: cx.number(opt::TRIES)?.unwrap_or(USUAL_TRIES),
            headers,
            body: posted.map(|part| Body {
                parts: vec![part],
                content_type: Some(FORM_ENCODED.into()),
            }),
            document: args
                .value(opt::OUTPUT_DOCUMENT)
                .map(|path| Output::new(cx, path)),
        })
    }

    async fn tell(&self, line: String) {
        if !self.cx.args.has(opt::QUIET) {
            self.cx.say(line).await;
        }
    }

    async fn ask(&self, request: &Request) -> Outcome<Response<'a>> {
        let (os, mut attempts) = (&self.cx.os, 0);
        let response = loop {
            attempts += 1;
            let patience = Patience {
                started: os.monotonic(),
                ..self.patience
            };
            match request.send(self.cx, patience).await {
                Err(Stop {
                    cause: Cause::TimedOut | Cause::EmptyReply | Cause::Receiving,
                    ..
                }) if attempts != self.tries => {
                    os.sleep(Duration::from_secs(attempts.min(LONGEST_DELAY)))
                        .await;
                }
                answered => break answered?,
            }
        };
        if self.cx.args.has(opt::SERVER_RESPONSE) {
            let lines = response.head.text.lines().filter(|line| !line.is_empty());
            let lines = Vec::from_iter(lines.map(|line| format!("  {}", show(line))));
            self.cx.say(lines.join("\n")).await;
        }
        Ok(response)
    }

    async fn ask_and_follow(&self, mut request: Request) -> Outcome<Response<'a>> {
        for _ in 0..=MOST_REDIRECTS {
            let response = self.ask(&request).await?;
            match response.head.location() {
                Some(location) => request.follow(response.head.status, request.url.join(location)?),
                None => return Ok(response),
            }
        }
        Err(Cause::Redirects.stop(format!("{MOST_REDIRECTS} redirections exceeded.")))
    }

    async fn fetch(&mut self, text: &[u8]) -> Outcome<i32> {
        let (cx, url) = (self.cx, Url::parse(text)?);
        let mut request = Request::new(url.clone(), self.headers.clone(), self.body.clone());
        if cx.args.has(opt::SPIDER) {
            request.usual_method = "HEAD";
        }
        let mut response = self.ask_and_follow(request).await?;
        let (status, reason) = (response.head.status, &response.head.reason);
        if status >= 300 {
            self.tell(format!("{url}: ERROR {status}: {reason}.")).await;
            return Ok(if status == 401 {
                LOGIN_ERROR
            } else {
                SERVER_ERROR
            });
        } else if cx.args.has(opt::SPIDER) {
            self.tell(format!("{url}: {status} {reason}")).await;
            return Ok(0);
        }
        let mut own = Output::new(cx, &free_name(cx, &url));
        own.makes_folders = true;
        let output = self.document.as_mut().unwrap_or(&mut own);
        output.write(b"").await?;
        while let Some(piece) = response.next().await? {
            output.write(&piece).await?;
        }
        let path = show(output.path.strip_prefix(b"./").unwrap_or(&output.path));
        self.tell(format!(
            "\u{2018}{path}\u{2019} saved [{}]",
            response.received
        ))
        .await;
        Ok(0)
    }
}

/// The status is the lowest of those that say what went wrong.
async fn run(cx: &Context) -> Outcome<i32> {
    if cx.args.operands.is_empty() {
        cx.say("wget: missing URL".into()).await;
        return Ok(GENERAL_ERROR);
    }
    let mut fetcher = match Fetcher::new(cx).await {
        Err(stop) if stop.cause == Cause::Reading => {
            cx.say(format!("wget: {}", stop.message)).await;
            return Ok(FILE_ERROR);
        }
        made => made?,
    };
    let mut failures = Vec::new();
    for url in &cx.args.operands {
        match fetcher.fetch(url).await {
            Ok(0) => {}
            Ok(status) => failures.push(status),
            Err(stop) => {
                if stop.is_ours || !cx.args.has(opt::QUIET) {
                    cx.say(format!("wget: {}", stop.message)).await;
                }
                failures.push(status_for(&stop));
            }
        }
    }
    let telling = failures
        .into_iter()
        .min_by_key(|&status| (status == GENERAL_ERROR, status));
    Ok(telling.unwrap_or(0))
}
