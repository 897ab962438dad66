//! The hosts that a test can run on.

use crate::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    Native,
    Confine,
    Vfs,
    Sandbox,
}

impl Host {
    pub const ALL: [Self; 4] = [Self::Native, Self::Confine, Self::Vfs, Self::Sandbox];

    /// The hosts that `TELLIN_HOSTS` asks for.
    pub fn selected() -> Vec<Self> {
        match std::env::var("TELLIN_HOSTS") {
            Ok(list) => {
                Self::parse_list(&list).unwrap_or_else(|error| panic!("TELLIN_HOSTS: {error}"))
            }
            Err(_) => {
                let exists = |host: &Self| cfg!(target_os = "linux") || *host != Self::Confine;
                Self::ALL.into_iter().filter(exists).collect()
            }
        }
    }

    pub fn selected_virtual() -> Vec<Self> {
        Self::selected()
            .into_iter()
            .filter(|host| host.is_virtual())
            .collect()
    }

    /// Those of them that keep drafts.
    pub fn selected_with_drafts() -> Vec<Self> {
        Self::selected()
            .into_iter()
            .filter(|&host| host != Self::Native)
            .collect()
    }

    pub fn is_virtual(self) -> bool {
        matches!(self, Self::Vfs | Self::Sandbox)
    }

    /// Runs `test` on each of those hosts, in a new workspace.
    pub fn each(test: impl Fn(Self, &Workspace)) {
        for host in Self::selected() {
            println!("on {}", host.name());
            test(host, &Workspace::default());
        }
    }

    /// Reads names with commas between them. `virtual` stands for `vfs` and `sandbox`.
    pub fn parse_list(list: &str) -> Result<Vec<Self>, String> {
        let mut hosts = Vec::new();
        for name in list.split(',').map(str::trim) {
            let before = hosts.len();
            let named =
                |host: &Self| host.name() == name || (name == "virtual" && host.is_virtual());
            hosts.extend(Self::ALL.into_iter().filter(named));
            if hosts.len() == before {
                return Err(format!("there is no host {name:?}"));
            }
        }
        Ok(hosts)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Confine => "confine",
            Self::Vfs => "vfs",
            Self::Sandbox => "sandbox",
        }
    }

    /// The flags that choose it, with the locale that the native host inherits.
    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Native => &[],
            Self::Confine => &["--confine"],
            Self::Vfs => &["--vfs", "--env", "LC_ALL=C.UTF-8", "--env", "TZ=UTC"],
            Self::Sandbox => &["--sandbox", "--env", "LC_ALL=C.UTF-8", "--env", "TZ=UTC"],
        }
    }
}
