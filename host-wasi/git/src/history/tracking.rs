use super::walk::count_between;
use crate::prelude::*;
use crate::store::refs::{Head, short_name};

/// How a branch stands to the one that it follows.
pub struct Tracking {
    pub upstream: String,
    /// `None` if the upstream is gone.
    ahead_and_behind: Option<(usize, usize)>,
}

impl Tracking {
    pub async fn of(repo: &Repository, branch: &str, commit: Option<Id>) -> Outcome<Option<Self>> {
        let Some(upstream) = repo.upstream_of(branch) else {
            return Ok(None);
        };
        let ahead_and_behind = match commit.zip(repo.read_ref(&upstream).await?) {
            Some((own, other)) if own == other => Some((0, 0)),
            Some((own, other)) => Some((
                count_between(repo, other, own).await?,
                count_between(repo, own, other).await?,
            )),
            None => None,
        };
        Ok(Some(Self {
            upstream: short_name(&upstream).into(),
            ahead_and_behind,
        }))
    }

    pub async fn of_head(repo: &Repository, head: &Head) -> Outcome<Option<Self>> {
        match &head.branch {
            Some(branch) => Self::of(repo, branch, head.commit).await,
            None => Ok(None),
        }
    }

    pub fn in_brief(&self) -> String {
        match self.ahead_and_behind {
            None => "gone".into(),
            Some((0, 0)) => String::new(),
            Some((ahead, 0)) => format!("ahead {ahead}"),
            Some((0, behind)) => format!("behind {behind}"),
            Some((ahead, behind)) => format!("ahead {ahead}, behind {behind}"),
        }
    }

    pub fn in_words(&self, gives_hints: bool, advises_on_divergence: bool) -> String {
        let name = &self.upstream;
        let (news, hint) = match self.ahead_and_behind {
            None => (
                format!("Your branch is based on '{name}', but the upstream is gone."),
                r#"use "git branch --unset-upstream" to fixup"#,
            ),
            Some((0, 0)) => (format!("Your branch is up to date with '{name}'."), ""),
            Some((ahead, 0)) => (
                format!(
                    "Your branch is ahead of '{name}' by {ahead} commit{}.",
                    plural(ahead)
                ),
                r#"use "git push" to publish your local commits"#,
            ),
            Some((0, behind)) => (
                format!(
                    "Your branch is behind '{name}' by {behind} commit{}, and can be fast-forwarded.",
                    plural(behind)
                ),
                r#"use "git pull" to update your local branch"#,
            ),
            Some((ahead, behind)) => (
                format!(
                    "Your branch and '{name}' have diverged,\nand have {ahead} and {behind} different commits each, respectively."
                ),
                if advises_on_divergence {
                    r#"use "git pull" if you want to integrate the remote branch with yours"#
                } else {
                    ""
                },
            ),
        };
        if gives_hints && !hint.is_empty() {
            format!("{news}\n  ({hint})\n")
        } else {
            news + "\n"
        }
    }
}
