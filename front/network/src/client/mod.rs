//! Makes the requests of a virtual machine's `curl` and `wget`, under the rules.

mod connection;
mod head;
mod secrets;
mod tls;
mod worker;

use crate::{Gateway, Rules, SystemNetwork, Upstreams};
use secrets::Secret;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use tellin_machine::protocol::{HttpAnswer, HttpHead};
use tellin_machine::{Exchange, Network};
use tellin_os::Task;
use tls::Tls;
use worker::Bell;

/// The network of a shell that you embed.
///
/// ```
/// use tellin_network::{Client, Rules};
///
/// let mut rules = Rules::default();
/// rules.allow("api.example.org")?;
/// let client = Client::new(rules)?.header("api.example.org", "Authorization", "Bearer 123")?;
/// let mut shell = tellin_machine::Shell::builder().network(client).build()?;
/// assert_eq!(shell.run("curl https://other.example.org")?.status, 7);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Client {
    gateway: Arc<Gateway>,
    secrets: Vec<Secret>,
    tls: Arc<Tls>,
    bell: Arc<Bell>,
}

impl Client {
    /// It goes through the proxies that this process's variables name.
    pub fn new(rules: Rules) -> Result<Self, String> {
        let gateway = Gateway {
            rules,
            upstreams: Upstreams::from_variables(|name| std::env::var(name).ok())?,
            network: Box::new(SystemNetwork),
        };
        Self::through(gateway).map_err(|error| error.to_string())
    }

    pub fn through(gateway: Gateway) -> io::Result<Self> {
        Ok(Self {
            gateway: Arc::new(gateway),
            secrets: Vec::new(),
            tls: Arc::default(),
            bell: Arc::new(Bell::new()?),
        })
    }

    /// Adds a header, which no script can read, to the requests for `HOST[:PORT]`. Without a port it travels only over
    /// HTTPS or on loopback. It is never sent after a redirect from another origin.
    pub fn header(
        mut self,
        host: &str,
        name: &str,
        value: impl AsRef<[u8]>,
    ) -> Result<Self, String> {
        let secret = Secret::new(host, name, value.as_ref())?;
        if !self
            .gateway
            .rules
            .covers_any_port(&secret.host, secret.port)
        {
            return Err(format!("{host} is not among the hosts that are allowed"));
        }
        self.secrets.push(secret);
        Ok(self)
    }
}

/// It is readable while an answer waits for the shell's next step.
impl AsFd for Client {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}

impl Network for Client {
    fn begin(&self, head: HttpHead) -> (Box<dyn Exchange>, Task<'static, HttpAnswer>) {
        let client = self.clone();
        worker::start(&self.bell, move |on_connect| {
            connection::open(&client, &head, on_connect)
        })
    }
}
