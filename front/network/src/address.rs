//! Which addresses are not on the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// A word for what `address` is, unless it is public.
pub fn inward_kind(address: IpAddr) -> Option<&'static str> {
    match address.to_canonical() {
        IpAddr::V4(address) => kind_of_v4(address),
        IpAddr::V6(address) => kind_of_v6(address),
    }
}

fn kind_of_v4(address: Ipv4Addr) -> Option<&'static str> {
    match address.octets() {
        [0 | 127, ..] => Some("loopback"),
        [169, 254, ..] => Some("link-local"),
        [10, ..] | [172, 16..32, ..] | [192, 168, ..] | [100, 64..128, ..] => Some("private"),
        [192, 0, 0, _] | [198, 18..20, ..] | [224..=255, ..] => Some("reserved"),
        _ => None,
    }
}

fn kind_of_v6(address: Ipv6Addr) -> Option<&'static str> {
    let embedded =
        |high: u16, low: u16| kind_of_v4((u32::from(high) << 16 | u32::from(low)).into());
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] => Some("loopback"),
        [0xfe80..0xfec0, ..] => Some("link-local"),
        [0xfc00..0xfe00 | 0xfec0..0xff00, ..] => Some("private"),
        // NAT64 and 6to4 lead on to an IPv4 address.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
        // So does Teredo, to one that is disguised.
        [0x2001, 0, ..] => Some("reserved"),
        [0x2000..0x4000, ..] => None,
        _ => Some("reserved"),
    }
}
