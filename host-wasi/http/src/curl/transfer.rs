//! One URL, with its redirects and its retries.

use super::opt;
use crate::exchange::Patience;
use crate::output::Output;
use crate::program::{Cause, Context, Outcome, show};
use crate::request::{Body, Request};
use crate::response::{Head, Response};
use crate::url::Url;
use bstr::ByteSlice;
use std::time::Duration;

const USUAL_REDIRECTS: i64 = 50;
const LONGEST_DELAY: Duration = Duration::from_secs(600);
const PASSING_STATUSES: [u16; 6] = [408, 429, 500, 502, 503, 504];

/// What holds for every URL.
pub struct Policy<'a> {
    patience: Patience,
    /// No limit if it is negative.
    most_redirects: i64,
    retries: u32,
    retry_delay: Option<Duration>,
    only_secure: bool,
    /// For `-D`.
    heads: Option<Output<'a>>,
}

impl<'a> Policy<'a> {
    pub fn new(cx: &'a Context) -> Outcome<Self> {
        let only_secure = match cx.args.value(opt::PROTO) {
            None | Some(b"=http,https" | b"=https,http") => false,
            Some(b"=https") => true,
            Some(other) => return Err(cx.unsupported(format!("--proto {}", show(other)))),
        };
        Ok(Self {
            patience: Patience {
                whole: cx.seconds(opt::MAX_TIME)?,
                connecting: cx.seconds(opt::CONNECT_TIMEOUT)?,
                ..Patience::default()
            },
            most_redirects: cx.number(opt::MAX_REDIRS)?.unwrap_or(USUAL_REDIRECTS),
            retries: cx.number(opt::RETRY)?.unwrap_or(0),
            retry_delay: cx.seconds(opt::RETRY_DELAY)?,
            only_secure,
            heads: (cx.args.value(opt::DUMP_HEADER)).map(|path| Output::new(cx, path)),
        })
    }
}

pub struct Transfer<'a> {
    cx: &'a Context,
    /// The latest, and the head of its response.
    pub request: Request,
    pub head: Head,
    pub output: Output<'a>,
    pub redirects: i64,
    pub header_bytes: usize,
    pub sent: u64,
    pub received: u64,
    pub time_to_head: Duration,
    pub time_taken: Duration,
}

impl<'a> Transfer<'a> {
    pub fn new(cx: &'a Context, request: Request, output: Output<'a>) -> Self {
        Self {
            cx,
            request,
            head: Head::default(),
            output,
            redirects: 0,
            header_bytes: 0,
            sent: 0,
            received: 0,
            time_to_head: Duration::ZERO,
            time_taken: Duration::ZERO,
        }
    }

    /// Where the latest response redirects to.
    pub fn target(&self) -> Option<Outcome<Url>> {
        Some(self.request.url.join(self.head.location()?))
    }

    async fn trace(&self, mark: &str, lines: impl Iterator<Item = String>) {
        if self.cx.args.has(opt::VERBOSE) {
            let lines = Vec::from_iter(lines.map(|line| format!("{mark} {line}")));
            self.cx.say(lines.join("\n")).await;
        }
    }

    async fn ask(&mut self, policy: &mut Policy<'_>) -> Outcome<Response<'a>> {
        if policy.only_secure && !self.request.url.is_secure {
            return Err(Cause::Protocol.stop("Protocol \"http\" not supported or disabled"));
        }
        let sent = self.request.head();
        let headers = sent
            .headers
            .iter()
            .map(|(name, value)| format!("{name}: {}", show(value)));
        let first_line = format!("{} {}", sent.method, sent.url);
        self.trace(">", [first_line].into_iter().chain(headers))
            .await;

        let response = self.request.send(self.cx, policy.patience).await?;
        self.time_to_head = self
            .cx
            .os
            .monotonic()
            .saturating_sub(policy.patience.started);
        self.sent = self.request.body.as_ref().map_or(0, Body::size);
        self.head = response.head.clone();
        self.header_bytes += self.head.text.len();
        self.trace("<", self.head.text.lines().map(show)).await;
        if let Some(heads) = &mut policy.heads {
            heads.write(&self.head.text).await?;
        }
        if self.cx.args.has_any(&[opt::INCLUDE, opt::HEAD]) {
            self.output.write(&self.head.text).await?;
        }
        Ok(response)
    }

    async fn attempt(&mut self, policy: &mut Policy<'_>) -> Outcome {
        let args = &self.cx.args;
        let mut response = self.ask(policy).await?;
        while let Some(target) = self.target().filter(|_| args.has(opt::LOCATION)) {
            if self.redirects == policy.most_redirects {
                let message = format!("Maximum ({}) redirects followed", self.redirects);
                return Err(Cause::Redirects.stop(message));
            }
            drop(response);
            self.request.follow(self.head.status, target?);
            self.redirects += 1;
            response = self.ask(policy).await?;
        }
        let status = self.head.status;
        let failing = args
            .last_of(&[opt::FAIL, opt::FAIL_WITH_BODY])
            .filter(|_| status >= 400);
        if failing != Some(opt::FAIL) {
            response.expands = args.has(opt::COMPRESSED);
            while !args.has(opt::HEAD)
                && let Some(piece) = response.next().await?
            {
                self.received = response.received;
                self.output.write(&piece).await?;
            }
            self.output.write(b"").await?;
        }
        match failing {
            Some(_) => {
                Err(Cause::HttpError.stop(format!("The requested URL returned error: {status}")))
            }
            None => Ok(()),
        }
    }

    fn may_pass(&self, outcome: &Outcome) -> bool {
        let args = &self.cx.args;
        match outcome
            .as_ref()
            .err()
            .map(|stop| (stop.cause, stop.is_ours))
        {
            Some((_, true)) => false,
            Some(_) if args.has(opt::RETRY_ALL_ERRORS) => true,
            None | Some((Cause::HttpError, _)) => PASSING_STATUSES.contains(&self.head.status),
            Some((Cause::Connecting, _)) => args.has(opt::RETRY_CONNREFUSED),
            Some((cause, _)) => matches!(cause, Cause::TimedOut | Cause::Resolving),
        }
    }

    pub async fn run(&mut self, policy: &mut Policy<'_>) -> Outcome {
        let (cx, first) = (self.cx, self.request.clone());
        let (mut retries, mut backoff) = (policy.retries, Duration::from_secs(1));
        loop {
            policy.patience.started = cx.os.monotonic();
            let outcome = self.attempt(policy).await;
            self.time_taken = cx.os.monotonic().saturating_sub(policy.patience.started);
            if let Err(stop) = &outcome {
                super::report(cx, stop).await;
            }
            if retries == 0 || !self.may_pass(&outcome) {
                return outcome;
            }
            let asked = self
                .head
                .header("retry-after")
                .and_then(|text| show(text).parse().ok());
            let delay = policy.retry_delay.unwrap_or(backoff);
            let delay = delay.max(Duration::from_secs(asked.unwrap_or(0)).min(LONGEST_DELAY));
            if !cx.args.has(opt::SILENT) {
                let seconds = delay.as_secs();
                cx.say(format!(
                    "Warning: Will retry in {seconds} seconds. {retries} retries left."
                ))
                .await;
            }
            cx.os.sleep(delay).await;
            (retries, backoff) = (retries - 1, LONGEST_DELAY.min(backoff * 2));
            let mut output = std::mem::replace(&mut self.output, Output::new(cx, b"-"));
            output.close();
            *self = Self::new(cx, first.clone(), output);
        }
    }
}
