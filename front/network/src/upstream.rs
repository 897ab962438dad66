//! The proxies that the user has.

use crate::target::{Host, Target, split_port};
use ipnet::IpNet;
use percent_encoding::percent_decode_str;

#[derive(Clone)]
pub(crate) struct Upstream {
    pub target: Target,
    /// A header with its line end, or nothing.
    pub authorization: String,
}

#[derive(Clone, Default)]
pub struct Upstreams {
    for_requests: Option<Upstream>,
    for_tunnels: Option<Upstream>,
    /// The entries of `no_proxy`.
    exempt: Vec<String>,
}

fn parse(url: &str) -> Option<Upstream> {
    let rest = match url.split_once("://") {
        Some((scheme, rest)) => scheme.eq_ignore_ascii_case("http").then_some(rest)?,
        None => url,
    };
    let (login, place) = rest.rsplit_once('@').unwrap_or(("", rest));
    let mut login: Vec<u8> = percent_decode_str(login).collect();
    let mut authorization = String::new();
    if !login.is_empty() {
        login.extend((!login.contains(&b':')).then_some(b':'));
        let encoded = data_encoding::BASE64.encode(&login);
        authorization = format!("Proxy-Authorization: Basic {encoded}\r\n");
    }
    Some(Upstream {
        target: Target::parse(place.trim_end_matches('/'), Some(80))?,
        authorization,
    })
}

fn exempts(entry: &str, target: &Target) -> bool {
    if let Host::Address(address) = target.host
        && let Ok(network) = entry
            .parse::<IpNet>()
            .or(entry.parse::<std::net::IpAddr>().map(Into::into))
    {
        return network.contains(&address);
    }
    let Some((host, port)) = split_port(entry) else {
        return false;
    };
    let is_host = match Host::parse(host.trim_start_matches(['*', '.'])) {
        Some(Host::Name(domain)) if target.host.is_below(&domain) => true,
        parsed => host == "*" || parsed.as_ref() == Some(&target.host),
    };
    is_host && port.is_none_or(|port| port == target.port)
}

impl Upstreams {
    /// Reads `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy`, or else their names in capitals.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let find = |name: &str| {
            [name.to_owned(), name.to_uppercase()]
                .into_iter()
                .find_map(|name| Some((variable(&name).filter(|value| !value.is_empty())?, name)))
        };
        // The value may hold a password, so no message repeats it.
        let upstream = |name| match find(name).or_else(|| find("all_proxy")) {
            Some((url, name)) => parse(&url).map(Some).ok_or_else(|| {
                format!("{name} must be a proxy of the form http://[USER:PASSWORD@]HOST[:PORT]")
            }),
            None => Ok(None),
        };
        let (exempt, _) = find("no_proxy").unwrap_or_default();
        Ok(Self {
            for_requests: upstream("http_proxy")?,
            for_tunnels: upstream("https_proxy")?,
            exempt: exempt.split([',', ' ']).map(String::from).collect(),
        })
    }

    /// Another machine's loopback is never what is meant.
    pub(crate) fn choose(&self, target: &Target, is_tunnel: bool) -> Option<&Upstream> {
        let is_loopback = matches!(target.host, Host::Address(address) if address.is_loopback());
        let upstream = if is_tunnel {
            &self.for_tunnels
        } else {
            &self.for_requests
        };
        upstream
            .as_ref()
            .filter(|_| !is_loopback && !self.exempt.iter().any(|entry| exempts(entry, target)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn upstreams(variables: &[(&str, &str)]) -> Result<Upstreams, String> {
        Upstreams::from_variables(|wanted| {
            let found = variables.iter().find(|(name, _)| *name == wanted);
            found.map(|(_, value)| value.to_string())
        })
    }

    #[test]
    fn no_proxy_exempts_domains_networks_and_ports() {
        let exempt = ("no_proxy", ".a.test, b.test:81,198.51.100.0/24,2001:db8::1");
        let upstreams = upstreams(&[("ALL_PROXY", "proxy.test:3128"), exempt]).unwrap();
        for (target, is_direct) in [
            ("a.test:80", true),
            ("x.a.test:80", true),
            ("xa.test:80", false),
            ("b.test:81", true),
            ("b.test:80", false),
            ("198.51.100.7:80", true),
            ("192.0.2.7:80", false),
            ("[2001:db8::1]:80", true),
            ("127.0.0.1:80", true),
        ] {
            let chosen = upstreams.choose(&target.parse().unwrap(), true);
            assert_eq!(chosen.is_none(), is_direct, "{target}");
        }
    }

    #[test]
    fn a_proxy_of_another_kind_is_refused_without_its_password() {
        assert_eq!(
            upstreams(&[("HTTPS_PROXY", "socks5://me:secret@proxy.test")]).err(),
            Some(
                "HTTPS_PROXY must be a proxy of the form http://[USER:PASSWORD@]HOST[:PORT]".into()
            )
        );
    }
}
