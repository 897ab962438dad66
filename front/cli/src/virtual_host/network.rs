//! `--allow-net` and `--net-header` on the virtual hosts.

use super::flags::Flags;
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use tellin_network::{Client, Rules};

/// Fills in `$NAME` and `${NAME}`. `$$` is a dollar sign.
fn expanded(mut text: &str, variable: impl Fn(&str) -> Option<Vec<u8>>) -> Result<Vec<u8>, String> {
    let mut value = Vec::new();
    while let Some((plain, rest)) = text.split_once('$') {
        value.extend(plain.bytes());
        let is_beyond = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
        let (name, after) = match rest.strip_prefix('{') {
            Some(inside) => inside.split_once('}').ok_or("a ${ lacks its }")?,
            None => rest.split_at(rest.find(is_beyond).unwrap_or(rest.len())),
        };
        if name.is_empty() {
            value.push(b'$');
            text = rest.strip_prefix('$').unwrap_or(rest);
            continue;
        }
        let found = variable(name).filter(|found| !found.is_empty());
        value.extend(found.ok_or_else(|| format!("the variable {name} is empty or not set"))?);
        text = after;
    }
    value.extend(text.bytes());
    Ok(value)
}

/// The host with its port, the name and the value.
fn split_header(text: &str) -> Option<[&str; 3]> {
    let address_end = text.strip_prefix('[').map_or(Some(0), |_| text.find(']'))?;
    let mut place_end = address_end + text[address_end..].find(':')?;
    let (next, _) = text[place_end + 1..].split_once(':')?;
    if next.bytes().all(|byte| byte.is_ascii_digit()) {
        place_end += 1 + next.len();
    }
    let (name, value) = text[place_end + 1..].split_once(':')?;
    Some([&text[..place_end], name.trim(), value])
}

fn with_header(client: Client, given: &OsStr) -> Result<Client, String> {
    // It may hold the secret itself, so no message repeats it.
    let parts = str::from_utf8(given.as_bytes()).ok().and_then(split_header);
    let [host, name, value] = parts.ok_or("the form is 'HOST[:PORT]:NAME: VALUE'")?;
    let value = expanded(value, |name| {
        std::env::var_os(name).map(OsStringExt::into_vec)
    })?;
    client.header(host, name, value)
}

/// `None` if no host is allowed.
pub fn client(flags: &Flags) -> Result<Option<Client>, String> {
    let mut rules = Rules::default();
    for rule in &flags.allowed_hosts {
        rules
            .allow(rule)
            .map_err(|why| format!("--allow-net {why}"))?;
    }
    if rules.is_empty() {
        return match flags.net_headers[..] {
            [] => Ok(None),
            _ => Err("--net-header needs --allow-net for its host".into()),
        };
    }
    let mut client = Client::new(rules).map_err(|why| format!("--allow-net: {why}"))?;
    for given in &flags.net_headers {
        client = with_header(client, given).map_err(|why| format!("--net-header: {why}"))?;
    }
    Ok(Some(client))
}

/// A sentence for a model, with a space before it.
pub fn describe(flags: &Flags) -> String {
    match &flags.allowed_hosts[..] {
        [] => " There is no network.".into(),
        hosts => format!(
            " The only way to the network is curl or wget, and only to: {}.",
            hosts.join(", ")
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_has_a_host_with_or_without_a_port() {
        for (text, parts) in [
            ("a.test:X-Key: b:c", Some(["a.test", "X-Key", " b:c"])),
            ("a.test:81:X-Key:1:2", Some(["a.test:81", "X-Key", "1:2"])),
            ("[::1]:81: X-Key: b", Some(["[::1]:81", "X-Key", " b"])),
            ("X-Key: b", None),
            ("a.test:81: b", None),
        ] {
            assert_eq!(split_header(text), parts);
        }
    }

    #[test]
    fn a_variable_is_filled_in_once_and_must_be_set() {
        let expand = |text| expanded(text, |name| (name == "A").then(|| b"$B".into()));
        assert_eq!(expand("$A-${A}x $$A $ 5$").unwrap(), b"$B-$Bx $A $ 5$");
        assert!(expand("$Ax").is_err() && expand("${A").is_err());
    }
}
