//! `curl`, for HTTP and HTTPS.

mod bodies;
mod options;
mod transfer;
mod write_out;

use crate::output::Output;
use crate::program::{Cause, Context, Declaration, Outcome, Stop};
use crate::request::{Body, Headers, Part, Request};
use crate::url::{Url, escaped};
use bstr::ByteSlice;
use options::opt;
use transfer::{Policy, Transfer};
use write_out::Format;

pub const CURL: Declaration = Declaration {
    name: "curl",
    summary: "Make HTTP requests to the hosts that --allow-net names.",
    version: "curl 7.88.1 (wasm32-tellin)\nProtocols: http https",
    options: &[opt::DECLARED],
    rewrite: |word| match &word[..] {
        b"-V" => *word = b"--version".into(),
        b"-h" => *word = b"--help".into(),
        _ => {}
    },
    run: |cx| Box::pin(run(cx)),
};

async fn report(cx: &Context, stop: &Stop) {
    if stop.is_ours || !cx.args.has(opt::SILENT) || cx.args.has(opt::SHOW_ERROR) {
        cx.say(format!("curl: ({}) {}", stop.cause as i32, stop.message))
            .await;
    }
}

async fn headers(cx: &Context) -> Outcome<Headers> {
    let (args, mut headers) = (&cx.args, Headers::default());
    for given in args.values(opt::HEADER) {
        match given.strip_prefix(b"@") {
            Some(path) => {
                (cx.read(path).await?.lines()).try_for_each(|line| headers.add_line(cx, line))?
            }
            None => headers.add_line(cx, given)?,
        }
    }
    if args
        .values(opt::COOKIE)
        .any(|cookie| !cookie.is_empty() && !cookie.contains(&b'='))
    {
        return Err(cx.unsupported("a file of cookies".into()));
    }
    let prefixed = |start: &str, option| Some([start.as_bytes(), args.value(option)?].concat());
    let accepted = if args.has(opt::JSON) {
        bodies::JSON
    } else {
        "*/*"
    };
    for (name, value) in [
        ("Authorization", prefixed("Bearer ", opt::BEARER)),
        ("Range", prefixed("bytes=", opt::RANGE)),
        (
            "User-Agent",
            prefixed("", opt::USER_AGENT).or(Some("curl/7.88.1".into())),
        ),
        ("Accept", Some(accepted.into())),
        (
            "Accept-Encoding",
            args.has(opt::COMPRESSED).then(|| "deflate, gzip".into()),
        ),
        ("Referer", prefixed("", opt::REFERER)),
        ("Cookie", Some(bstr::join(";", args.values(opt::COOKIE)))),
    ] {
        value
            .into_iter()
            .for_each(|value| headers.suggest(name, value));
    }
    Ok(headers)
}

/// What is sent, whatever the URL.
async fn body(cx: &Context) -> Outcome<Option<Body>> {
    let (data, form) = (bodies::data(cx).await?, bodies::form(cx).await?);
    let upload = match Vec::from_iter(cx.args.values(opt::UPLOAD_FILE))[..] {
        [] => None,
        [path] => Some(Body {
            parts: vec![Part::of_file(cx, path).await?],
            content_type: None,
        }),
        _ => return Err(cx.unsupported("more than one -T".into())),
    };
    let posts = data.is_some() && !cx.args.has(opt::GET);
    let methods = [
        posts,
        form.is_some(),
        upload.is_some(),
        cx.args.has(opt::HEAD),
    ];
    if methods.into_iter().filter(|&is_asked| is_asked).count() > 1 {
        return Err(Cause::Usage.stop("only one of -d, -F, -T and -I can be used"));
    } else if data.is_some() && (form.is_some() || upload.is_some()) {
        return Err(cx.unsupported("-G with -F or -T".into()));
    }
    Ok(data.or(form).or(upload))
}

/// Whether curl would take the URL for a pattern that stands for several.
fn has_glob(url: &[u8]) -> bool {
    let after_scheme = url.split_once_str("://").map_or(url, |(_, rest)| rest);
    let past_address = match after_scheme {
        [b'[', rest @ ..] => rest.split_once_str("]").map_or(rest, |(_, rest)| rest),
        rest => rest,
    };
    past_address
        .replace("[]", "")
        .find_byteset(b"[]{}")
        .is_some()
}

fn request(cx: &Context, url: &[u8], headers: &Headers, body: &Option<Body>) -> Outcome<Request> {
    let args = &cx.args;
    if has_glob(url) && !args.has(opt::GLOBOFF) {
        let message = "a pattern of [] or {} in a URL is not supported; -g takes them as they are";
        return Err(Cause::Url.refusal(message));
    }
    let mut request = Request::new(Url::parse(url)?, headers.clone(), body.clone());
    if let Some(path) = args.value(opt::UPLOAD_FILE) {
        request.usual_method = "PUT";
        if request.url.file_name().is_empty() && path != b"-" {
            request.url.path += &escaped(bodies::base_name(path));
        }
    } else if args.has(opt::GET)
        && !args.has_any(&[opt::FORM, opt::FORM_STRING])
        && let Some(body) = request.body.take()
    {
        let texts = body.parts.iter().map(|part| match part {
            Part::Bytes(text) => &text[..],
            Part::File(..) => b"",
        });
        request.url.extend_query(&bstr::concat(texts))?;
        request.usual_method = "GET";
    }
    if args.has(opt::HEAD) {
        request.usual_method = "HEAD";
    }
    request.chosen_method = args.value(opt::REQUEST).map(crate::program::show);
    request.login = args.value(opt::USER).map(Vec::from).or(request.login);
    Ok(request)
}

/// Each `-o` and `-O` serves one URL, in their order.
fn output<'a>(cx: &'a Context, position: usize, url: &Url) -> Outcome<Output<'a>> {
    let mut named =
        (cx.args.flags.iter()).filter(|flag| matches!(flag.name, opt::OUTPUT | opt::REMOTE_NAME));
    let name = match named.nth(position) {
        None => b"-",
        Some(flag) if flag.name == opt::OUTPUT => &flag.value[..],
        Some(_) => match url.file_name() {
            "" => return Err(Cause::Writing.stop("Remote file name has no length")),
            "-" => b"./-",
            name => name.as_bytes(),
        },
    };
    let mut output = match cx.args.value(opt::OUTPUT_DIR).filter(|_| name != b"-") {
        Some(folder) => Output::new(cx, &[folder, b"/", name].concat()),
        None => Output::new(cx, name),
    };
    output.makes_folders = cx.args.has(opt::CREATE_DIRS);
    Ok(output)
}

/// The operands and the values of `--url`, in the order in which they were given.
fn urls(cx: &Context) -> Vec<&[u8]> {
    let mut urls = Vec::from_iter(cx.args.operands.iter().map(Vec::as_slice));
    for flag in cx
        .args
        .flags
        .iter()
        .rev()
        .filter(|flag| flag.name == opt::URL)
    {
        urls.insert(flag.position, &flag.value);
    }
    urls
}

/// The status is that of the last URL.
async fn run(cx: &Context) -> Outcome<i32> {
    let urls = urls(cx);
    if urls.is_empty() {
        return Err(Cause::Usage.stop("no URL specified"));
    }
    let format = Format::parse(cx, cx.args.value(opt::WRITE_OUT).unwrap_or_default()).await?;
    let (mut policy, headers, body) = (Policy::new(cx)?, headers(cx).await?, body(cx).await?);
    let mut status = 0;
    for (position, url) in urls.into_iter().enumerate() {
        let prepared = request(cx, url, &headers, &body).and_then(|request| {
            let output = output(cx, position, &request.url)?;
            Ok(Transfer::new(cx, request, output))
        });
        let outcome = match prepared {
            Ok(mut transfer) => {
                let outcome = transfer.run(&mut policy).await;
                format.print(cx, &transfer, outcome.as_ref().err()).await;
                outcome
            }
            Err(stop) => {
                report(cx, &stop).await;
                Err(stop)
            }
        };
        status = outcome.map_or_else(|stop| stop.cause as i32, |()| 0);
    }
    Ok(status)
}
