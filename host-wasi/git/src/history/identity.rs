//! Who makes a commit, and what `.mailmap` calls those who made others.

use super::dates;
use crate::prelude::*;
use crate::repository::read_optional;
use gix_date::parse::TimeBuf;

pub use gix_actor::Signature;

#[derive(Clone, Copy)]
pub enum Role {
    Author,
    Committer,
}

/// Without what would break the line that it goes into.
pub fn cleaned(text: &[u8]) -> bstr::BString {
    let bare = text.trim_with(|letter| letter <= ' ' || ",:;<>\"\\'".contains(letter));
    let kept = bare.iter().filter(|byte| !b"\n<>".contains(byte));
    kept.copied().collect()
}

/// The name and the address.
pub fn person(signature: &Signature) -> Vec<u8> {
    joined!(signature.name, " <", signature.email, ">")
}

impl Repository {
    /// `fallback` has the name and the address for a user who has set none.
    pub async fn user_or(&self, role: Role, fallback: [&str; 2]) -> Outcome<Signature> {
        let role = ["author", "committer"][role as usize];
        let variable = |part: &str| self.var(&format!("GIT_{role}_{part}").to_uppercase());
        let setting = |part: &str| {
            variable(part)
                .or(self.config.text(&format!("{role}.{part}")))
                .or(self.config.text(&format!("user.{part}")))
        };
        let email = setting("email").or(self.var("EMAIL"));
        Ok(Signature {
            name: cleaned(setting("name").unwrap_or(fallback[0].as_bytes())),
            email: cleaned(email.unwrap_or(fallback[1].as_bytes())),
            time: dates::read(self, variable("date").filter(|date| !date.is_empty())).await?,
        })
    }

    pub async fn user(&self, role: Role) -> Outcome<Signature> {
        let signature = self.user_or(role, ["", ""]).await?;
        if signature.name.is_empty() || signature.email.is_empty() {
            fatal!(
                "identity unknown. Please tell me who you are:\n\n  git config --global user.email \"you@example.com\"\n  git config --global user.name \"Your Name\"\n"
            );
        }
        Ok(signature)
    }
}

#[derive(Default)]
pub struct Mailmap {
    snapshot: gix_mailmap::Snapshot,
    /// The addresses that some line puts in the place of another.
    proper_emails: Set<Vec<u8>>,
}

impl Mailmap {
    pub async fn read(repo: &Repository) -> Outcome<Self> {
        let mut map = Self::default();
        let configured = repo.config.path(repo, "mailmap.file");
        for path in [repo.file(b".mailmap")].into_iter().chain(configured) {
            let text = read_optional(&*repo.os, &path).await?.unwrap_or_default();
            let entries = Vec::from_iter(gix_mailmap::parse_ignore_errors(&text));
            let emails = entries.iter().filter_map(|entry| entry.new_email());
            map.proper_emails.extend(emails.map(|email| email.to_vec()));
            map.snapshot.merge(entries);
        }
        Ok(map)
    }

    pub fn proper(&self, signature: &Signature) -> Signature {
        let mut proper = self
            .snapshot
            .resolve(signature.to_ref(&mut TimeBuf::default()));
        // The crate also gives an address the capitals that it has in the file. git does not.
        if !self.proper_emails.contains(proper.email.as_slice()) {
            proper.email.clone_from(&signature.email);
        }
        proper.time = signature.time;
        proper
    }
}
