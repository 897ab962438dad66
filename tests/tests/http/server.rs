//! A server whose answer the path chooses.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// "hello hello hello", and a newline.
const GZIP: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\x48\xcd\xc9\xc9\x57\xc8\x40\x90\\\0\x3b\x7c\x8a\xdf\x12\0\0\0";
/// Those in which the real programs and ours may differ.
const UNSHOWN: [&str; 3] = ["connection:", "expect:", "accept-encoding:"];

pub trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}

pub struct Server {
    pub address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

/// Its first line, its headers in order, and its body. A form's boundary is spelled in one way.
fn read_request(stream: &mut dyn Stream) -> io::Result<String> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let mut lines = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let value = |start: &str| {
        lines
            .iter()
            .find_map(|line| Some(line.split_once(start)?.1.to_owned()))
    };
    let (length, boundary) = (value("Content-Length: "), value("boundary="));
    let mut body = vec![0; length.map_or(0, |digits| digits.parse().unwrap())];
    reader.read_exact(&mut body)?;
    lines.retain(|line| {
        !UNSHOWN
            .iter()
            .any(|name| line.to_lowercase().starts_with(name))
    });
    lines
        .get_mut(1..)
        .ok_or(io::ErrorKind::UnexpectedEof)?
        .sort();
    let text = format!(
        "{}\n\n{}\n",
        lines.join("\n"),
        String::from_utf8_lossy(&body)
    );
    Ok(boundary.map_or(text.clone(), |boundary| text.replace(&boundary, "BOUNDARY")))
}

fn answer(stream: &mut dyn Stream, request: &str, is_repeated: bool) -> io::Result<()> {
    let target = request.split(' ').nth(1).unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let mut whole = |status: &str, header: &str, body: &[u8]| {
        let length = body.len();
        let head = format!(
            "HTTP/1.1 {status} Some Reason\r\nConnection: close\r\n{header}Content-Length: {length}\r\n\r\n"
        );
        stream.write_all(
            &[
                head.as_bytes(),
                if request.starts_with("HEAD") {
                    b""
                } else {
                    body
                },
            ]
            .concat(),
        )
    };
    match Vec::from_iter(path.split('/').skip(1))[..] {
        ["status", code] => whole(code, "Content-Type: text/plain\r\nX-Mixed-Case: a\r\n", b"said\n"),
        ["to", code] => whole(code, &format!("Location: {query}\r\n"), b"moved\n"),
        ["loop"] => whole("302", "Location: loop\r\n", b""),
        ["gzip"] => whole("200", "Content-Encoding: gzip\r\n", GZIP),
        ["no-gzip"] => whole("200", "Content-Encoding: gzip\r\n", b"this is plain text"),
        ["flaky", _] if !is_repeated => whole("503", "", b"later\n"),
        ["flaky", _] => whole("200", "", b"now\n"),
        ["chunked"] => b"HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3;x=y\r\none\r\nA\r\n and more\n\r\n0\r\n\r\n"
            .chunks(5)
            .try_for_each(|piece| stream.write_all(piece)),
        ["unsized"] => stream.write_all(b"HTTP/1.0 200 OK\r\n\r\nto the end\n"),
        ["short"] => stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart"),
        ["short-chunk"] => stream.write_all(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n9\r\npart"),
        ["garbage"] => stream.write_all(b"what is this\r\n\r\n"),
        ["nothing"] => Ok(()),
        ["stall"] => {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\nfirst\n")?;
            stream.read(&mut [0]).map(drop)
        }
        ["endless"] => {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            loop {
                stream.write_all(&b"more\n".repeat(1000))?;
            }
        }
        _ => whole("200", "", request.as_bytes()),
    }
}

impl Server {
    pub fn start() -> Self {
        Self::start_with(|socket| Box::new(socket))
    }

    pub fn start_with(wrap: impl Fn(TcpStream) -> Box<dyn Stream> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, requests) = (
            listener.local_addr().unwrap(),
            Arc::<Mutex<Vec<String>>>::default(),
        );
        let log = requests.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                socket.set_nodelay(true).unwrap();
                let (mut stream, log) = (wrap(socket), log.clone());
                std::thread::spawn(move || {
                    let request = read_request(&mut *stream)?;
                    let is_repeated = log.lock().unwrap().contains(&request);
                    log.lock().unwrap().push(request.clone());
                    answer(&mut *stream, &request, is_repeated)
                });
            }
        });
        Self {
            address: address.to_string(),
            requests,
        }
    }

    /// Those since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}
