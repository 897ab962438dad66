//! The variables that programs start with.

use super::{is_in_system, toolchains};
use crate::link::Verdict;
use crate::plan::Plan;
use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const KEPT: [&str; 13] = [
    "COLORTERM",
    "COLUMNS",
    "LANG",
    "LANGUAGE",
    "LINES",
    "LOGNAME",
    "NO_COLOR",
    "PATH",
    "TELLIN_OUTPUT_BYTES",
    "TELLIN_OUTPUT_LINES",
    "TERM",
    "TZ",
    "USER",
];
/// These are kept if they name something in the system's folders, as a company's own certificates are.
const CERTIFICATES: [&str; 7] = [
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

const ADDED: [(&str, &str); 3] = [
    // Otherwise `git status` would write the index anew, and that would be a change.
    ("GIT_OPTIONAL_LOCKS", "0"),
    // In an empty home these two would look for updates each time, and be refused.
    ("NPM_CONFIG_UPDATE_NOTIFIER", "false"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
];

fn is_kept(name: &OsStr, value: &OsStr) -> bool {
    name.to_str().is_some_and(|name| {
        KEPT.contains(&name)
            || name.starts_with("LC_")
            || toolchains::is_variable(name)
            || (CERTIFICATES.contains(&name) && is_in_system(Path::new(value)))
    })
}

pub fn of(plan: &Plan, home: &Path) -> Verdict<Vec<CString>> {
    let mut variables: BTreeMap<OsString, OsString> = std::env::vars_os()
        .filter(|(name, value)| is_kept(name, value))
        .collect();
    variables.insert("HOME".into(), home.into());
    variables.extend(ADDED.map(|(name, value)| (name.into(), value.into())));
    variables.extend(plan.env.iter().cloned());
    let pair = |(name, value): (OsString, OsString)| {
        CString::new([name.as_bytes(), b"=", value.as_bytes()].concat())
            .map_err(|_| format!("the variable {} holds a NUL", name.display()))
    };
    variables.into_iter().map(pair).collect()
}
