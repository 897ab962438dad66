//! URLs, read as curl reads them: nothing is respelled that need not be.

use crate::program::{Cause, Outcome, show};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use std::fmt;

/// With all that is not ASCII, these cannot stand in a request's first line.
const UNPRINTABLE: &AsciiSet = &CONTROLS.add(b' ');
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

#[derive(Clone, Debug)]
pub struct Url {
    pub is_secure: bool,
    /// `USER:PASSWORD`.
    pub login: Option<Vec<u8>>,
    /// With the port, if one was written.
    authority: String,
    /// It starts with a slash.
    pub path: String,
    pub query: Option<String>,
}

/// As one component of a path or a query.
pub fn escaped(text: &[u8]) -> String {
    percent_encode(text, RESERVED).to_string()
}

fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || "+-.".contains(letter);
    text.split_once("://")
        .filter(|(scheme, _)| scheme.chars().all(is_part))
}

fn without_dots(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split('/').skip(1) {
        match name {
            "." => {}
            ".." => _ = names.pop(),
            _ => names.push(name),
        }
    }
    names.extend((path.ends_with("/.") || path.ends_with("/..")).then_some(""));
    format!("/{}", names.join("/"))
}

impl Url {
    /// Without a scheme it is `http`.
    pub fn parse(text: &[u8]) -> Outcome<Self> {
        let malformed = || Cause::Url.stop("URL using bad/illegal format or missing URL");
        if text.iter().any(|&byte| byte <= b' ') {
            return Err(malformed());
        }
        let text = percent_encode(text, UNPRINTABLE).to_string();
        let (scheme, rest) = split_scheme(&text).unwrap_or(("http", &text));
        let is_secure = scheme.eq_ignore_ascii_case("https");
        if !is_secure && !scheme.eq_ignore_ascii_case("http") {
            return Err(Cause::Protocol.refusal(format!("Protocol \"{scheme}\" not supported")));
        }
        let rest = rest.split('#').next().unwrap_or_default();
        let (place, query) = match rest.split_once('?') {
            Some((place, query)) => (place, Some(query.into())),
            None => (rest, None),
        };
        let (authority, path) = place.split_at(place.find('/').unwrap_or(place.len()));
        let (login, authority) = match authority.rsplit_once('@') {
            Some((login, rest)) => (Some(percent_decode_str(login).collect()), rest),
            None => (None, authority),
        };
        let url = Self {
            is_secure,
            login,
            authority: authority.trim_end_matches(':').into(),
            path: without_dots(path),
            query,
        };
        match url.host_and_port() {
            Some((host, _)) if !host.is_empty() => Ok(url),
            _ => Err(malformed()),
        }
    }

    fn usual_port(&self) -> u16 {
        if self.is_secure { 443 } else { 80 }
    }

    fn host_and_port(&self) -> Option<(String, u16)> {
        let (host, port) = match self.authority.rsplit_once(':') {
            Some((host, digits)) if !digits.ends_with(']') => (host, digits.parse().ok()?),
            _ => (&self.authority[..], self.usual_port()),
        };
        Some((host.to_ascii_lowercase(), port))
    }

    pub fn scheme(&self) -> &'static str {
        if self.is_secure { "https" } else { "http" }
    }

    /// Whether what was meant for this URL's server may go to `other`.
    pub fn trusts(&self, other: &Self) -> bool {
        let (Some(own), Some(others)) = (self.host_and_port(), other.host_and_port()) else {
            return false;
        };
        match (self.is_secure, other.is_secure) {
            (false, true) => own.0 == others.0 && (own.1, others.1) == (80, 443),
            (true, false) => false,
            _ => own == others,
        }
    }

    /// Where a `Location` header leads.
    pub fn join(&self, location: &[u8]) -> Outcome<Self> {
        let location = percent_encode(location.trim_ascii(), UNPRINTABLE).to_string();
        let (scheme, authority, path) = (self.scheme(), &self.authority, &self.path);
        let whole = match location.as_bytes() {
            _ if split_scheme(&location).is_some() => location,
            [b'/', b'/', ..] => format!("{scheme}:{location}"),
            [b'/', ..] => format!("{scheme}://{authority}{location}"),
            [b'?', ..] => format!("{scheme}://{authority}{path}{location}"),
            [] | [b'#', ..] => self.to_string(),
            _ => {
                let folder = path.strip_suffix(self.file_name()).unwrap_or(path);
                format!("{scheme}://{authority}{folder}{location}")
            }
        };
        Self::parse(whole.as_bytes())
    }

    /// The path's last part, as it is written.
    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn extend_query(&mut self, more: &[u8]) -> Outcome {
        let separator = match self.query.as_deref() {
            None => "?",
            Some("") => "",
            Some(_) => "&",
        };
        self.query = Self::parse(format!("{self}{separator}{}", show(more)).as_bytes())?.query;
        Ok(())
    }
}

/// Without the login.
impl fmt::Display for Url {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{}://{}{}",
            self.scheme(),
            self.authority,
            self.path
        )?;
        (self.query.iter()).try_for_each(|query| write!(formatter, "?{query}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_starts_from_the_url_that_gave_it() {
        let base = Url::parse(b"https://me:pw@a.test/b/c?d#e").unwrap();
        for (location, expected, is_trusted) in [
            ("x", "https://a.test/b/x", true),
            ("../../x/./y/..", "https://a.test/x/", true),
            ("?q=http://z", "https://a.test/b/c?q=http://z", true),
            ("/\u{e9} x", "https://a.test/%C3%A9%20x", true),
            ("https://A.test:443", "https://A.test:443/", true),
            ("//b.test/x", "https://b.test/x", false),
            ("//a.test@b.test", "https://b.test/", false),
            ("http://a.test/", "http://a.test/", false),
            ("https://a.test:8443/", "https://a.test:8443/", false),
        ] {
            let url = base.join(location.as_bytes()).unwrap();
            assert_eq!(
                (&*url.to_string(), base.trusts(&url)),
                (expected, is_trusted)
            );
        }
    }
}
