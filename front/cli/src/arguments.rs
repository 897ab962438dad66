//! The command line. What is not tellin's own is left for the shell, which reads it as bash would.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::time::Duration;

/// The flags of every host but the native one, and whether each takes a value.
const HOST_FLAGS: &[(&str, bool)] = &[
    ("--mount", true),
    ("--env", true),
    ("--load", true),
    ("--save", true),
    ("--draft", true),
    ("--hide", true),
    ("--show", true),
    ("--allow-net", true),
    ("--program", true),
    ("--rehearse", false),
    ("--apply", false),
    ("--max-memory", true),
    ("--max-file-bytes", true),
    ("--max-files", true),
    ("--net-header", true),
    ("--max-processes", true),
];

const OWN_FLAGS: &[(&str, bool)] = &[
    ("--confine", false),
    ("--vfs", false),
    ("--sandbox", false),
    ("--agent", false),
    ("--json", false),
    ("-t", true),
    ("--timeout", true),
    ("--serve", true),
    ("--client", true),
    ("--mcp", false),
    ("--wire", false),
    ("--help", false),
    ("--version", false),
];

/// These are passed on to the shell.
const SHELL_FLAGS: &[(&str, bool)] = &[
    ("--check", false),
    ("--explain", false),
    ("--init-file", true),
    ("--rcfile", true),
    ("--login", false),
    ("--noediting", false),
    ("--noprofile", false),
    ("--norc", false),
    ("--posix", false),
    ("--restricted", false),
    ("--verbose", false),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Host {
    #[default]
    Native,
    Confine,
    Vfs,
    Sandbox,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Run,
    Serve(PathBuf),
    Client(PathBuf),
    Mcp,
    /// For the npm package alone.
    Wire,
    Help,
    Version,
}

#[derive(Debug, Default)]
pub struct CommandLine {
    pub host: Host,
    pub host_flags: Vec<(&'static str, Option<OsString>)>,
    pub mode: Mode,
    pub agent: bool,
    pub json: bool,
    /// Zero lifts the host's own limit.
    pub time_limit: Option<Duration>,
    /// The program's name, then everything that is left.
    pub shell_args: Vec<Vec<u8>>,
}

impl CommandLine {
    /// `host` is the one that the binary stands for.
    pub fn parse(args: &[Vec<u8>], host: Host) -> Result<Self, String> {
        let mut line = Self {
            host,
            ..Self::default()
        };
        let mut rest = args.iter().cloned();
        line.shell_args
            .push(rest.next().unwrap_or_else(|| b"tellin".into()));
        while let Some(arg) = rest.next() {
            if arg == b"-t" || (arg.starts_with(b"--") && arg.len() > 2) {
                line.read_flag(&arg, &mut rest)?;
                continue;
            }
            let is_cluster = matches!(&arg[..], [b'-' | b'+', letter, ..] if *letter != b'-');
            let values = arg
                .iter()
                .filter(|letter| letter.eq_ignore_ascii_case(&b'o'))
                .count();
            // After a rehearsed script, an `--apply` that became `$0` would silently do nothing.
            let operands = if line.has_host_flag("--rehearse") && arg != b"--" {
                0
            } else {
                usize::MAX
            };
            line.shell_args.push(arg);
            line.shell_args.extend(
                rest.by_ref()
                    .take(if is_cluster { values } else { operands }),
            );
        }
        line.check()?;
        Ok(line)
    }

    fn read_flag(
        &mut self,
        arg: &[u8],
        rest: &mut impl Iterator<Item = Vec<u8>>,
    ) -> Result<(), String> {
        let mut parts = arg.splitn(2, |&byte| byte == b'=');
        let (given, attached) = (parts.next().unwrap_or_default(), parts.next());
        let flag = all_flags()
            .find(|(name, _)| name.as_bytes() == given)
            .ok_or_else(|| unknown(given))?;
        let name = flag.0;
        let value = match (flag.1, attached) {
            (true, None) => Some(rest.next().ok_or_else(|| format!("{name} needs a value"))?),
            (false, Some(_)) => return Err(format!("{name} takes no value")),
            _ => attached.map(<[u8]>::to_vec),
        };
        let path = || PathBuf::from(OsString::from_vec(value.clone().unwrap_or_default()));
        match name {
            "--confine" => self.set_host(Host::Confine)?,
            "--vfs" => self.set_host(Host::Vfs)?,
            "--sandbox" => self.set_host(Host::Sandbox)?,
            "--agent" => self.agent = true,
            "--json" => self.json = true,
            "-t" | "--timeout" => self.time_limit = Some(time_limit(&value.unwrap_or_default())?),
            "--serve" => self.set_mode(Mode::Serve(path()))?,
            "--client" => self.set_mode(Mode::Client(path()))?,
            "--mcp" => self.set_mode(Mode::Mcp)?,
            "--wire" => self.set_mode(Mode::Wire)?,
            "--help" => self.mode = Mode::Help,
            "--version" => self.mode = Mode::Version,
            _ if HOST_FLAGS.contains(&flag) => {
                self.host_flags.push((name, value.map(OsString::from_vec)))
            }
            _ => self
                .shell_args
                .extend([name.into()].into_iter().chain(value)),
        }
        Ok(())
    }

    pub fn has_host_flag(&self, wanted: &str) -> bool {
        self.host_flags.iter().any(|(name, _)| *name == wanted)
    }

    fn set_host(&mut self, host: Host) -> Result<(), String> {
        if ![Host::Native, host].contains(&self.host) {
            return Err("only one of --confine, --sandbox and --vfs can be used".into());
        }
        self.host = host;
        Ok(())
    }

    fn set_mode(&mut self, mode: Mode) -> Result<(), String> {
        if self.mode != Mode::Run {
            return Err(
                "only one of --serve, --client, --mcp, --help and --version can be used".into(),
            );
        }
        self.mode = mode;
        Ok(())
    }

    fn check(&mut self) -> Result<(), String> {
        // These have a JSON form of their own, in place of the reply.
        if self
            .shell_args
            .get(1)
            .is_some_and(|first| first == b"--explain" || first == b"--check")
            && self.json
        {
            self.shell_args.insert(2, b"--json".into());
            (self.json, self.agent) = (false, false);
        }
        if self.has_host_flag("--rehearse") {
            self.shell_args.insert(1, b"-c".into());
            if self.host == Host::Native {
                self.host = Host::Sandbox;
            }
        }
        if matches!(self.host, Host::Native | Host::Confine) && self.has_host_flag("--net-header") {
            return Err("--net-header needs --sandbox or --vfs".into());
        }
        if self.host != Host::Sandbox && self.has_host_flag("--program") {
            return Err("--program needs --sandbox".into());
        }
        if let (Host::Native, Some((name, _))) = (self.host, self.host_flags.first()) {
            return Err(format!("{name} needs --confine, --sandbox or --vfs"));
        }
        if self.host == Host::Vfs && self.has_host_flag("--max-memory") {
            return Err("--max-memory needs --sandbox: --vfs cannot limit memory".into());
        }
        if self.has_host_flag("--apply")
            && !self.has_host_flag("--rehearse")
            && self.mode != Mode::Mcp
        {
            return Err("--apply needs --rehearse or --mcp".into());
        }
        match (&self.mode, &self.shell_args[1..]) {
            (Mode::Serve(_) | Mode::Mcp, [extra, ..]) => Err(format!(
                "a server takes its commands as requests, not '{}'",
                String::from_utf8_lossy(extra)
            )),
            (Mode::Client(_), _) if self.host != Host::Native => {
                Err("the host is chosen with --serve".into())
            }
            (Mode::Client(_), [_]) => Ok(()),
            (Mode::Client(_), [first, _]) if first == b"-c" || first == b"--" => Ok(()),
            (Mode::Client(_), _) => Err("--client needs its script as one argument".into()),
            _ => Ok(()),
        }
    }
}

fn all_flags() -> impl Iterator<Item = (&'static str, bool)> {
    OWN_FLAGS
        .iter()
        .chain(HOST_FLAGS)
        .chain(SHELL_FLAGS)
        .copied()
}

fn time_limit(text: &[u8]) -> Result<Duration, String> {
    tellin_agent::timeout::parse_duration(text).ok_or_else(|| {
        format!(
            "-t needs a number of seconds, not '{}'",
            String::from_utf8_lossy(text)
        )
    })
}

fn unknown(given: &[u8]) -> String {
    let given = String::from_utf8_lossy(given);
    let distance = |name: &str| {
        let shares_start =
            given.len() > 4 && (name.starts_with(&*given) || given.starts_with(name));
        if shares_start {
            1
        } else {
            strsim::osa_distance(&given.to_lowercase(), name)
        }
    };
    let closest = all_flags().map(|(name, _)| (distance(name), name)).min();
    match closest.filter(|&(distance, _)| distance <= given.len().div_ceil(5)) {
        Some((_, name)) => format!("unknown option {given}; did you mean {name}?"),
        None => format!("unknown option {given}; see --help"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<CommandLine, String> {
        CommandLine::parse(
            &line.split(' ').map(Into::into).collect::<Vec<_>>(),
            Host::Native,
        )
    }

    #[test]
    fn own_flags_mix_with_those_of_bash_until_the_first_operand() {
        let line = parse("tellin -euo pipefail --json --norc -c -t 1.5 script --agent").unwrap();
        assert_eq!(
            line.shell_args.join(&b' '),
            b"tellin -euo pipefail --norc -c script --agent"
        );
        assert_eq!(
            (line.json, line.agent, line.time_limit),
            (true, false, Some(Duration::from_millis(1500)))
        );
    }

    #[test]
    fn flags_may_follow_a_rehearsed_script_unless_two_dashes_came_first() {
        let line = parse("tellin --rehearse script --apply -t 2").unwrap();
        assert_eq!(line.shell_args.join(&b' '), b"tellin -c script");
        assert_eq!(
            (line.has_host_flag("--apply"), line.time_limit),
            (true, Some(Duration::from_secs(2)))
        );
        let line = parse("tellin --rehearse -- script --apply").unwrap();
        assert_eq!(line.shell_args.join(&b' '), b"tellin -c -- script --apply");
        assert!(!line.has_host_flag("--apply"));
    }

    #[test]
    fn a_mistyped_flag_suggests_the_right_one() {
        for (typed, meant) in [
            ("--jsno", "--json"),
            ("--sandbx", "--sandbox"),
            ("--server", "--serve"),
        ] {
            let error = parse(&format!("tellin {typed}")).unwrap_err();
            assert_eq!(
                error,
                format!("unknown option {typed}; did you mean {meant}?")
            );
        }
        assert_eq!(
            parse("tellin --zebra").unwrap_err(),
            "unknown option --zebra; see --help"
        );
    }

    #[test]
    fn contradictions_are_refused() {
        assert_eq!(
            parse("tellin --mount=src -c ls").unwrap_err(),
            "--mount needs --confine, --sandbox or --vfs"
        );
        assert_eq!(
            parse("tellin --client s ls -l").unwrap_err(),
            "--client needs its script as one argument"
        );
        assert_eq!(
            parse("tellin -t -1").unwrap_err(),
            "-t needs a number of seconds, not '-1'"
        );
    }
}
