//! The allow-list.

use crate::target::{Host, Target, split_port};

const WEB_PORTS: [u16; 2] = [80, 443];

#[derive(Clone, Debug)]
enum Hosts {
    One(Host),
    Below(String),
}

/// Allows nothing until it is told to.
#[derive(Clone, Debug, Default)]
pub struct Rules(Vec<(Hosts, u16)>);

fn parse(text: &str) -> Option<(Hosts, Option<u16>)> {
    let (host, port) = split_port(text)?;
    let hosts = match host.strip_prefix("*.").map(Host::parse) {
        Some(Some(Host::Name(domain))) => Hosts::Below(domain),
        Some(_) => return None,
        None => Hosts::One(Host::parse(host)?),
    };
    Some((hosts, port))
}

impl Rules {
    /// Adds `HOST[:PORT]`. `*.example.org` stands for every name below that one, and no port for 80 and 443.
    pub fn allow(&mut self, text: &str) -> Result<(), String> {
        let (hosts, port) = parse(text).ok_or_else(|| {
            format!(
                "needs HOST[:PORT], such as example.org, '*.example.org' or '[::1]:8080', not {text:?}"
            )
        })?;
        let ports = port.map_or(WEB_PORTS.to_vec(), |port| vec![port]);
        self.0
            .extend(ports.into_iter().map(|port| (hosts.clone(), port)));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn covers(&self, target: &Target) -> bool {
        self.0.iter().any(|(hosts, port)| {
            *port == target.port
                && match hosts {
                    Hosts::One(host) => *host == target.host,
                    Hosts::Below(domain) => target.host.is_below(domain),
                }
        })
    }

    /// Whether `host` may be reached at `port`, or without one at any.
    pub(crate) fn covers_any_port(&self, host: &Host, port: Option<u16>) -> bool {
        let mut ports = self.0.iter().map(|(_, own)| port.unwrap_or(*own));
        ports.any(|port| {
            self.covers(&Target {
                host: host.clone(),
                port,
            })
        })
    }

    /// The targets on the machine's own loopback. Programs reach for those directly, and not through a proxy.
    pub fn on_loopback(&self) -> impl Iterator<Item = Target> {
        self.0.iter().filter_map(|(hosts, port)| {
            let Hosts::One(host) = hosts else {
                return None;
            };
            let is_loopback = match host {
                Host::Address(address) => address.is_loopback(),
                Host::Name(name) => name == "localhost",
            };
            is_loopback.then(|| Target {
                host: host.clone(),
                port: *port,
            })
        })
    }
}

/// The shortest rule that covers `target`, as a word for a shell.
pub(crate) fn rule_for(target: &Target) -> String {
    let rule = if WEB_PORTS.contains(&target.port) {
        target.host.to_string()
    } else {
        target.to_string()
    };
    if rule.starts_with('[') {
        format!("'{rule}'")
    } else {
        rule
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_covers_its_own_host_and_ports_alone() {
        let mut rules = Rules::default();
        for rule in ["One.test.", "*.two.test:8080", "192.0.2.1:81", "[::1]"] {
            rules.allow(rule).unwrap();
        }
        for (target, is_covered) in [
            ("one.test:80", true),
            ("ONE.test.:443", true),
            ("one.test:8080", false),
            ("a.one.test:80", false),
            ("one.test.other:80", false),
            ("a.b.two.test:8080", true),
            ("a.two.test:80", false),
            ("two.test:8080", false),
            ("nottwo.test:8080", false),
            ("[::ffff:192.0.2.1]:81", true),
            ("192.0.2.2:81", false),
            ("[0::1]:443", true),
        ] {
            let found = rules.covers(&target.parse().unwrap());
            assert_eq!(found, is_covered, "{target}");
        }
    }

    #[test]
    fn what_is_no_host_is_refused() {
        let mistakes = "* *. *.* a.*.test *.192.0.2.1 http://a.test a.test/ a.test: a.test:0 a.test:+80 \
            a.test:65536 u@a.test a..test ::1 [::1 127.1 0x7f000001 2130706433 é.test";
        for mistake in mistakes.split(' ').chain(["", "a b", "a\nb"]) {
            assert!(Rules::default().allow(mistake).is_err(), "{mistake}");
        }
    }
}
