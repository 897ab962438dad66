//! Any line on the socket is a request or a refusal, and its `id` can go back in a reply of one line.

#![no_main]

use tellin_agent::reply::{Reply, SessionFields};
use tellin_session::message::{Action, Message};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for line in input.split(|&byte| byte == b'\n') {
        let Message { id, action, .. } = Message::parse(line);
        let stderr = if let Action::Refuse(cause) = action {
            cause
        } else {
            String::new()
        };
        let reply = Reply {
            stderr,
            session: Some(SessionFields {
                id,
                ..Default::default()
            }),
            ..Reply::default()
        }
        .to_json();
        assert_eq!(reply.matches('\n').count(), 1);
        serde_json::from_str::<&serde_json::value::RawValue>(&reply).unwrap();
    }
});
