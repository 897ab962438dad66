//! The proxy, in a process of its own outside the wall: it has threads, and a process that forks must not. Most
//! sessions never connect to anything, so it is started by the first connection.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::mem;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::task::Poll;
use std::time::Duration;
use tellin_native_os::{NativeOs, supervision};
use tellin_network::{Entrance, Gateway, Host, Proxy, Rules, SystemNetwork, Target, Upstreams};
use tellin_os::{Fd, Os, STDERR, STDIN, STDOUT, Watch};

/// Above the ports that the kernel hands out, and not one that servers like to take.
const PROXY: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 61080);
const MOST_REPORTED: usize = 10;

pub struct Routes {
    rules: Rules,
    upstreams: Upstreams,
    /// The addresses inside, and where each leads if it is not the proxy's.
    entrances: Vec<(SocketAddr, Option<Target>)>,
}

enum Stage {
    Unneeded(Box<Routes>, Vec<TcpListener>),
    /// The proxy ends when this closes.
    Running(UnixStream),
    Ended,
}

pub struct Refusals {
    proxy: Stage,
    unfinished: Vec<u8>,
    /// Since the latest request began.
    known: BTreeSet<String>,
    untold: Vec<String>,
}

impl Routes {
    pub fn new(rules: Rules) -> Result<Self, String> {
        let upstreams = match rules.is_empty() {
            true => Upstreams::default(),
            false => Upstreams::from_variables(|name| std::env::var(name).ok())
                .map_err(|why| format!("--allow-net: {why}"))?,
        };
        let inner = |target: Target| match target.host {
            Host::Address(address) => ((address, target.port).into(), Some(target)),
            Host::Name(_) => ((Ipv4Addr::LOCALHOST, target.port).into(), Some(target)),
        };
        let mut entrances: Vec<(SocketAddr, _)> = rules.on_loopback().map(inner).collect();
        entrances.sort_by_key(|(address, target)| {
            (
                *address,
                matches!(
                    target,
                    Some(Target {
                        host: Host::Name(_),
                        ..
                    })
                ),
            )
        });
        entrances.dedup_by_key(|(address, _)| *address);
        entrances.push((PROXY, None));
        Ok(Self {
            rules,
            upstreams,
            entrances,
        })
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.entrances.iter().map(|(address, _)| *address).collect()
    }

    /// They are set even if nothing is allowed, so that a refusal can name its flag.
    pub fn variables() -> impl Iterator<Item = (String, String)> {
        let own = "localhost,.localhost,127.0.0.1,::1,0.0.0.0".to_owned();
        let proxy = format!("http://{PROXY}");
        [
            ("http_proxy", proxy.clone()),
            ("https_proxy", proxy),
            ("no_proxy", own),
        ]
        .into_iter()
        .flat_map(|(name, value)| [(name.to_uppercase(), value.clone()), (name.into(), value)])
        .chain([("NODE_USE_ENV_PROXY".into(), "1".into())])
    }

    /// `listeners` are on [`Routes::addresses`], inside the wall.
    pub fn serve(self, listeners: Vec<TcpListener>) -> Refusals {
        let (unfinished, known, untold) = Default::default();
        Refusals {
            proxy: Stage::Unneeded(Box::new(self), listeners),
            unfinished,
            known,
            untold,
        }
    }

    fn start(self, listeners: Vec<TcpListener>) -> Result<UnixStream, String> {
        let failed = |error: &dyn std::fmt::Display| format!("cannot start the proxy: {error}");
        let (link, far_end) = UnixStream::pair().map_err(|error| failed(&error))?;
        link.set_nonblocking(true).map_err(|error| failed(&error))?;
        let kept: Vec<Fd> = listeners
            .iter()
            .map(AsRawFd::as_raw_fd)
            .chain([far_end.as_raw_fd()])
            .collect();
        supervision::fork(&kept, move || self.run(listeners, far_end))
            .map_err(|error| failed(&error))?;
        Ok(link)
    }

    fn run(self, listeners: Vec<TcpListener>, mut link: UnixStream) -> i32 {
        supervision::leave_terminal();
        crate::signals::catch_broken_pipes();
        let (Ok(()), Ok(reporter)) = (
            supervision::point_at_null(&[STDIN, STDOUT, STDERR]),
            link.try_clone(),
        ) else {
            return 1;
        };
        let Self {
            rules,
            upstreams,
            entrances,
        } = self;
        let gateway = Gateway {
            rules,
            upstreams,
            network: Box::new(SystemNetwork),
        };
        let proxy = Proxy::new(gateway, move |refusal| {
            _ = (&reporter).write_all(format!("{refusal}\n").as_bytes())
        });
        let entrances = listeners
            .into_iter()
            .zip(entrances)
            .map(|(listener, (_, target))| Entrance { listener, target });
        let entrances: Vec<_> = entrances.collect();
        std::thread::spawn(move || proxy.serve(&entrances));
        let _ = link.read_exact(&mut [0]);
        0
    }
}

impl Refusals {
    pub fn descriptors(&self) -> Vec<Fd> {
        match &self.proxy {
            Stage::Unneeded(_, listeners) => listeners.iter().map(AsRawFd::as_raw_fd).collect(),
            Stage::Running(link) => vec![link.as_raw_fd()],
            // Its link would be readable for ever.
            Stage::Ended => Vec::new(),
        }
    }

    /// Starts the proxy if a connection waits for it.
    pub fn start_if_needed(&mut self) {
        let is_called = || {
            let mut watches = Vec::from_iter(self.descriptors().into_iter().map(Watch::readable));
            let polled = NativeOs.poll_ready(&mut watches, Some(Duration::ZERO));
            matches!(polled, Poll::Ready(Ok(1..)))
        };
        if matches!(self.proxy, Stage::Unneeded(..))
            && is_called()
            && let Stage::Unneeded(routes, listeners) = mem::replace(&mut self.proxy, Stage::Ended)
        {
            match routes.start(listeners) {
                Ok(link) => self.proxy = Stage::Running(link),
                Err(why) => self.untold.push(why),
            }
        }
    }

    /// Reads what the proxy has reported, so that it need not wait.
    pub fn collect(&mut self) {
        const MOST_WAITING: u64 = 1 << 20;
        let Stage::Running(link) = &self.proxy else {
            return;
        };
        if let Ok(0) = link.take(MOST_WAITING).read_to_end(&mut self.unfinished) {
            self.proxy = Stage::Ended;
        }
        let whole = memchr::memrchr(b'\n', &self.unfinished).map_or(0, |last| last + 1);
        for line in String::from_utf8_lossy(self.unfinished.drain(..whole).as_slice()).lines() {
            if self.known.len() < MOST_REPORTED && self.known.insert(line.into()) {
                self.untold.push(line.into());
            }
        }
    }

    /// Lets each be told once more.
    pub fn forget(&mut self) {
        self.known = self.untold.iter().cloned().collect();
    }

    pub fn take(&mut self) -> Vec<String> {
        mem::take(&mut self.untold)
    }
}
