//! Headers that are added outside the wall.

use super::head::{Destination, is_own_header, is_token, is_value};
use crate::target::{Host, split_port};

#[derive(Clone)]
pub struct Secret {
    pub host: Host,
    pub port: Option<u16>,
    pub name: String,
    pub value: Vec<u8>,
}

impl Secret {
    /// No message repeats the value.
    pub fn new(place: &str, name: &str, value: &[u8]) -> Result<Self, String> {
        let parsed = split_port(place).and_then(|(host, port)| Some((Host::parse(host)?, port)));
        let (host, port) =
            parsed.ok_or("the host must be one name or address, perhaps with a port")?;
        if !is_token(name) || is_own_header(name) {
            return Err(format!(
                "the header for {place} has no name that can be used"
            ));
        } else if !is_value(value) {
            return Err(format!(
                "the value of {name} holds a line break or another control character"
            ));
        }
        Ok(Self {
            host,
            port,
            name: name.into(),
            value: value.trim_ascii().into(),
        })
    }

    /// A script must not be able to put it on the wire in the clear, by choosing `http://`.
    pub fn is_for(
        &self,
        Destination {
            target, is_secure, ..
        }: &Destination,
    ) -> bool {
        const SECURE_PORT: u16 = 443;
        let is_loopback = match &target.host {
            Host::Address(address) => address.is_loopback(),
            Host::Name(name) => name == "localhost",
        };
        self.host == target.host
            && match self.port {
                Some(port) => port == target.port && (*is_secure || port != SECURE_PORT),
                None => *is_secure || is_loopback,
            }
    }
}
