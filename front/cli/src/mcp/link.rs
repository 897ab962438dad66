//! The connection to the forked server. Several calls can wait on it at once.

use serde_json::{Value, json};
use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::{Mutex, oneshot};

/// By the `id` of each message. There is none once the server has gone.
type Pending = Arc<Mutex<Option<HashMap<u64, oneshot::Sender<Value>>>>>;

pub struct Link {
    messages: Mutex<OwnedWriteHalf>,
    pending: Pending,
    last_id: AtomicU64,
}

async fn deliver(replies: OwnedReadHalf, pending: Pending) {
    let mut lines = BufReader::new(replies).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        let reply: Value = serde_json::from_str(&line).unwrap_or_default();
        if let (Some(id), Some(pending)) = (reply["id"].as_u64(), &mut *pending.lock().await)
            && let Some(caller) = pending.remove(&id)
        {
            // A call that is no longer waiting has no use for it.
            let _ = caller.send(reply);
        }
    }
    pending.lock().await.take();
}

impl Link {
    pub fn new(stream: UnixStream) -> Self {
        let (replies, messages) = stream.into_split();
        let pending = Arc::new(Mutex::new(Some(HashMap::new())));
        tokio::spawn(deliver(replies, pending.clone()));
        Self {
            messages: Mutex::new(messages),
            pending,
            last_id: AtomicU64::new(0),
        }
    }

    async fn send(&self, message: Value) -> io::Result<()> {
        let line = format!("{message}\n");
        self.messages.lock().await.write_all(line.as_bytes()).await
    }

    /// There is a reply even if `cancelled` comes first.
    pub async fn ask(
        &self,
        mut message: Value,
        cancelled: impl Future<Output = ()>,
    ) -> io::Result<Value> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed);
        let (caller, mut reply) = oneshot::channel();
        if let Some(pending) = &mut *self.pending.lock().await {
            pending.insert(id, caller);
        } else {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        message["id"] = id.into();
        self.send(message).await?;
        let reply = tokio::select! {
            reply = &mut reply => reply,
            () = cancelled => {
                self.send(json!({ "cancel": true, "id": id })).await?;
                reply.await
            }
        };
        reply.or(Err(io::ErrorKind::UnexpectedEof.into()))
    }
}
