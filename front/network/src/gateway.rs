//! Connects to what the rules allow. A name is resolved once, so the address that was checked is the one that is used.

use crate::address::inward_kind;
use crate::http::{read_head, status_of};
use crate::rules::{Rules, rule_for};
use crate::target::{Host, Target};
use crate::upstream::{Upstream, Upstreams};
use std::fmt;
use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

/// For one address, so that a dead one leaves time for the next.
const CONNECTING: Duration = Duration::from_secs(10);

/// All that a [`Gateway`] does to the outside.
pub trait Network: Send + Sync {
    fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>>;
    fn connect(&self, address: SocketAddr) -> io::Result<TcpStream>;
}

pub struct SystemNetwork;

impl Network for SystemNetwork {
    fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        Ok((name, 0)
            .to_socket_addrs()?
            .map(|found| found.ip())
            .collect())
    }

    fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        TcpStream::connect_timeout(&address, CONNECTING)
    }
}

/// Its text says which flag would allow the connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub target: Target,
    /// Set if the name is allowed, and this address of it is not.
    pub address: Option<IpAddr>,
}

#[derive(Debug)]
pub enum Failure {
    Refused(Refusal),
    Unreachable(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unreachable(error)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "refused a connection to {}", self.target)?;
        let mut needed = self.target.clone();
        if let Some(address) = self.address {
            let kind = inward_kind(address).unwrap_or_default();
            write!(formatter, ", which is at the {kind} address {address}")?;
            needed.host = Host::Address(address);
        }
        write!(formatter, "; --allow-net {} allows it", rule_for(&needed))
    }
}

pub struct Gateway {
    pub rules: Rules,
    pub upstreams: Upstreams,
    pub network: Box<dyn Network>,
}

impl Gateway {
    /// A stream of bytes to `target`.
    pub fn tunnel(&self, target: &Target) -> Result<TcpStream, Failure> {
        let (mut stream, upstream) = self.open(target, true)?;
        let Some(upstream) = upstream else {
            return Ok(stream);
        };
        let login = &upstream.authorization;
        let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n");
        stream.write_all(request.as_bytes())?;
        match status_of(&read_head(&mut stream)?)? {
            200..300 => Ok(stream),
            status => Err(io::Error::other(format!("your proxy answered {status}")).into()),
        }
    }

    /// A stream to `target`, or else to the proxy that comes with it.
    pub(crate) fn open(
        &self,
        target: &Target,
        is_tunnel: bool,
    ) -> Result<(TcpStream, Option<&Upstream>), Failure> {
        let refuse = |address| {
            let target = target.clone();
            Err(Failure::Refused(Refusal { target, address }))
        };
        // Even a look-up carries a name out.
        if !self.rules.covers(target) {
            return refuse(None);
        }
        let upstream = self.upstreams.choose(target, is_tunnel);
        let addresses = match self.addresses(&target.host) {
            // Behind a proxy, it is common that only the proxy can resolve names.
            Err(_) if upstream.is_some() => Vec::new(),
            resolved => resolved?,
        };
        let (permitted, barred): (Vec<_>, Vec<_>) = addresses.into_iter().partition(|&address| {
            let (host, port) = (Host::Address(address), target.port);
            inward_kind(address).is_none() || self.rules.covers(&Target { host, port })
        });
        // A proxy resolves the name again, and could pick any of its addresses.
        if !barred.is_empty() && (permitted.is_empty() || upstream.is_some()) {
            return refuse(barred.into_iter().min());
        }
        let stream = match upstream {
            Some(Upstream { target, .. }) => {
                self.connect(&self.addresses(&target.host)?, target.port)?
            }
            None => self.connect(&permitted, target.port)?,
        };
        Ok((stream, upstream))
    }

    fn addresses(&self, host: &Host) -> io::Result<Vec<IpAddr>> {
        Ok(match host {
            Host::Address(address) => vec![*address],
            Host::Name(name) => {
                let unknown = |error| io::Error::new(io::ErrorKind::NotFound, error);
                let found = self.network.resolve(name).map_err(unknown)?;
                Vec::from_iter(found.iter().map(IpAddr::to_canonical))
            }
        })
    }

    fn connect(&self, addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
        let mut failure = io::Error::other("the name has no address");
        for &address in addresses {
            match self.network.connect((address, port).into()) {
                Ok(stream) => return stream.set_nodelay(true).map(|()| stream),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }
}
