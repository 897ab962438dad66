//! A host and a port, in the one spelling that rules are compared in.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

const LONGEST_NAME: usize = 253;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Host {
    /// In lower case, with no final dot.
    Name(String),
    /// An IPv4 address is never in IPv6's form.
    Address(IpAddr),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub host: Host,
    pub port: u16,
}

impl Host {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if let Some(inner) = text.strip_prefix('[') {
            let address: Ipv6Addr = inner.strip_suffix(']')?.parse().ok()?;
            return Some(Self::Address(address.to_canonical()));
        }
        if let Ok(address) = text.parse::<Ipv4Addr>() {
            return Some(Self::Address(address.into()));
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        let is_label = |label: &str| {
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
            !label.is_empty() && label.bytes().all(is_plain)
        };
        // Resolvers read `127.1` and `0x7f000001` as addresses.
        let last = name.rsplit('.').next()?;
        let is_number = last.bytes().all(|byte| byte.is_ascii_digit()) || last.starts_with("0x");
        (name.len() <= LONGEST_NAME && name.split('.').all(is_label) && !is_number)
            .then_some(Self::Name(name))
    }

    /// Whether this is a name that ends in `.domain`.
    pub(crate) fn is_below(&self, domain: &str) -> bool {
        matches!(self, Self::Name(name) if name.strip_suffix(domain).is_some_and(|start| start.ends_with('.')))
    }
}

/// Splits `HOST[:PORT]`. Gives `None` if there is a port and it is not one.
pub(crate) fn split_port(text: &str) -> Option<(&str, Option<u16>)> {
    match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, digits)) => {
            let is_digits = digits.bytes().all(|byte| byte.is_ascii_digit());
            let port = digits.parse().ok().filter(|&port| is_digits && port > 0)?;
            Some((host, Some(port)))
        }
        None => Some((text, None)),
    }
}

impl Target {
    /// Reads `HOST[:PORT]`, where the port may be left out if there is a `usual` one.
    pub(crate) fn parse(text: &str, usual: Option<u16>) -> Option<Self> {
        let (host, port) = split_port(text)?;
        Some(Self {
            host: Host::parse(host)?,
            port: port.or(usual)?,
        })
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, None).ok_or_else(|| format!("{text:?} is not HOST:PORT"))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Name(name) => formatter.write_str(name),
            Self::Address(IpAddr::V4(address)) => write!(formatter, "{address}"),
            Self::Address(IpAddr::V6(address)) => write!(formatter, "[{address}]"),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}
