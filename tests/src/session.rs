//! A running `--serve`, and clients that speak its protocol.

use crate::process::PATIENCE;
use crate::{Host, Process, Workspace, eventually};
use serde_json::{Value, json};
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

pub struct Server {
    pub process: Process,
    pub socket: PathBuf,
}

pub struct Client(BufReader<UnixStream>);

/// Of a server and all its descendants, zombies included.
#[derive(Debug, Default)]
pub struct Holdings {
    pub processes: usize,
    pub descriptors: usize,
    /// Resident.
    pub kilobytes: usize,
}

impl Server {
    /// Only Linux tells.
    pub fn holdings(&self) -> Holdings {
        let (mut family, mut holdings) = (vec![self.process.id().to_string()], Holdings::default());
        while let Some(pid) = family.pop() {
            let read =
                |name: &str| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
            family.extend(
                read(&format!("task/{pid}/children"))
                    .split_whitespace()
                    .map(String::from),
            );
            let pages = read("statm")
                .split(' ')
                .nth(1)
                .map_or(0, |pages| pages.parse().unwrap());
            holdings.processes += 1;
            holdings.descriptors +=
                fs::read_dir(format!("/proc/{pid}/fd")).map_or(0, Iterator::count);
            holdings.kilobytes += 4 * pages;
        }
        holdings
    }

    /// Returns once it is listening.
    pub fn start(workspace: &Workspace, host: Host) -> Self {
        Self::start_with(workspace, host, &[])
    }

    pub fn start_with(workspace: &Workspace, host: Host, flags: &[&str]) -> Self {
        let socket = workspace.path("tmp/socket");
        let process = Process::start(
            workspace
                .tellin(host)
                .args(flags)
                .arg("--serve")
                .arg(&socket),
        );
        assert!(
            eventually(|| UnixStream::connect(&socket).is_ok()),
            "no server: {}",
            process.stderr()
        );
        Self { process, socket }
    }

    pub fn connect(&self) -> Client {
        let stream = UnixStream::connect(&self.socket).expect("the server is listening");
        stream
            .set_read_timeout(Some(PATIENCE))
            .and(stream.set_write_timeout(Some(PATIENCE)))
            .unwrap();
        Client(BufReader::new(stream))
    }
}

impl Client {
    /// Sends the bytes as they are.
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.0
            .get_mut()
            .write_all(bytes.as_ref())
            .expect("the server reads");
    }

    pub fn send(&mut self, request: Value) {
        self.write(format!("{request}\n"));
    }

    pub fn receive_line(&mut self) -> String {
        let mut line = String::new();
        self.0
            .read_line(&mut line)
            .expect("the server replies in time");
        line
    }

    pub fn receive(&mut self) -> Value {
        let line = self.receive_line();
        serde_json::from_str(&line).unwrap_or_else(|error| panic!("{error} in the reply {line:?}"))
    }

    pub fn ask(&mut self, request: Value) -> Value {
        self.send(request);
        self.receive()
    }

    pub fn run(&mut self, command: &str) -> Value {
        self.ask(json!({ "command": command }))
    }

    /// What a command prints.
    pub fn stdout(&mut self, command: &str) -> String {
        self.run(command)["stdout"]
            .as_str()
            .expect("a reply has stdout")
            .into()
    }
}
