//! What is said about a draft, wherever it is shown or applied.

use tellin_drafts::{Error, Report, shown};

const MOST_NAMED: usize = 100;

pub fn changes(count: usize) -> String {
    format!("{count} change{}", if count == 1 { "" } else { "s" })
}

/// `draft` is the draft's name.
pub fn held_back(report: &Report, draft: &str) -> Vec<String> {
    let named = report.held_back.iter().take(MOST_NAMED);
    let mut lines: Vec<_> = named
        .map(|held| format!("held back, since {}: {}", held.reason, shown(&held.path)))
        .collect();
    lines.extend(
        (report.held_back.len() > MOST_NAMED)
            .then(|| format!("held back: {} more", report.held_back.len() - MOST_NAMED)),
    );
    lines.extend((!lines.is_empty()).then(|| {
        format!("to apply what is held back, name it: tellin draft apply {draft} -- PATH")
    }));
    lines
}

pub fn applied(report: &Report, draft: &str) -> Vec<String> {
    let outcome = match report.changes {
        0 if report.held_back.is_empty() => "there is nothing to apply".into(),
        0 => "nothing was applied".into(),
        count => format!("applied {}", changes(count)),
    };
    [outcome]
        .into_iter()
        .chain(held_back(report, draft))
        .collect()
}

/// An apply that had work to do, and held all of it back, has failed.
pub fn status_after(report: &Report) -> i32 {
    (report.changes == 0 && !report.held_back.is_empty()).into()
}

/// `verb` is "applied" or "undone".
pub fn failure(verb: &str, error: &Error) -> String {
    if matches!(error, Error::Unfinished(_)) {
        error.to_string()
    } else {
        format!("nothing was {verb}: {error}")
    }
}
