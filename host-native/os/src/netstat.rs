//! Reads the listeners in what macOS's `netstat -anl -p tcp` prints, which is the one list that has every user's.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

fn listening_address(line: &str) -> Option<SocketAddr> {
    let columns: Vec<&str> = line.split_ascii_whitespace().collect();
    let [protocol, _, _, local, _, "LISTEN", ..] = columns[..] else {
        return None;
    };
    let (host, port) = local.rsplit_once('.')?;
    let address: IpAddr = match (host, protocol) {
        ("*", "tcp4") => Ipv4Addr::UNSPECIFIED.into(),
        ("*", _) => Ipv6Addr::UNSPECIFIED.into(),
        _ => host.split('%').next()?.parse().ok()?,
    };
    Some(SocketAddr::new(address, port.parse().ok()?))
}

pub fn listening_addresses(listing: &str) -> impl Iterator<Item = SocketAddr> {
    listing.lines().filter_map(listening_address)
}

#[test]
fn only_listeners_are_read() {
    let listing = "Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  10.0.0.2.50000         10.0.0.9.443           ESTABLISHED
tcp4       0      0  127.0.0.1.631          *.*                    LISTEN
tcp4       0      0  *.22                   *.*                    LISTEN
tcp46      0      0  *.80                   *.*                    LISTEN
tcp6       0      0  fe80::1%lo0.8021       *.*                    LISTEN";
    let found: Vec<String> = listening_addresses(listing)
        .map(|address| address.to_string())
        .collect();
    assert_eq!(
        found,
        ["127.0.0.1:631", "0.0.0.0:22", "[::]:80", "[fe80::1]:8021"]
    );
}
