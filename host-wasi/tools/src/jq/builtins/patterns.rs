//! Functions that match regular expressions. Their offsets count characters.

use super::{Library, Natives};
use crate::jq::operators::add;
use crate::jq::value::{Answer, Text, Value, refuse};
use crate::support::pace::Pace;
use std::ops::Range;
use std::rc::Rc;
use tellin_text::regex::{Captures, Flavor, Regex, RegexOptions};

const MOST_CACHED: usize = 64;

pub const NATIVES: Natives = &[
    ("test", 2, |input, arguments, library| {
        let search = Search::new(input, &arguments, library)?;
        let (mut captures, mut from) = (Captures::default(), 0);
        while search.advance(&mut from, &mut captures)? {
            if search.counts(&captures) {
                return Ok(true.into());
            }
        }
        Ok(false.into())
    }),
    ("_matches", 2, |input, arguments, library| {
        let search = Search::new(input, &arguments, library)?;
        library.defer(async move |pace| search.descriptions(pace).await)
    }),
    ("_named_groups", 2, |input, arguments, library| {
        let search = Search::new(input, &arguments, library)?;
        library.defer(async move |pace| search.named_groups(pace).await)
    }),
    ("_scan", 2, |input, arguments, library| {
        let search = Search::new(input, &arguments, library)?;
        library.defer(async move |pace| search.scan(pace).await)
    }),
    ("_gaps", 2, |input, arguments, library| {
        let search = Search::new(input, &arguments, library)?;
        library.defer(async move |pace| search.gaps(pace).await)
    }),
    ("_weave", 2, |input, [gaps, replacements, _], _| {
        weave(input, &gaps, &replacements)
    }),
];

struct Compiled {
    pattern: String,
    flags: String,
    regex: Regex,
    /// Of the groups from 1 on.
    names: Vec<Option<String>>,
}

#[derive(Default)]
pub struct Cache(Vec<Rc<Compiled>>);

impl Cache {
    fn get(&mut self, pattern: &str, flags: &str) -> Answer<&Rc<Compiled>> {
        if let Some(index) = self
            .0
            .iter()
            .position(|known| known.pattern == pattern && known.flags == flags)
        {
            return Ok(&self.0[index]);
        }
        let mut source = String::new();
        for flag in flags.chars() {
            source += match flag {
                'g' | 'n' | 's' => "",
                'i' => "(?i)",
                'x' => "(?x)",
                'm' | 'p' => "(?s)",
                'l' => return refuse("the flag l, for the longest match, is not supported"),
                _ => return refuse(format!("{flags} is not a valid modifier string")),
            };
        }
        let regex = Regex::new(
            (source + pattern).as_bytes(),
            RegexOptions::new(Flavor::Perl),
        );
        let regex = regex.or_else(|error| refuse(format!("Regex failure: {error}")))?;
        let names = regex.group_names().into_iter().skip(1).collect();
        self.0.truncate(MOST_CACHED - 1);
        self.0.push(Rc::new(Compiled {
            pattern: pattern.into(),
            flags: flags.into(),
            regex,
            names,
        }));
        Ok(&self.0[self.0.len() - 1])
    }
}

struct Search {
    text: Text,
    compiled: Rc<Compiled>,
}

impl Search {
    fn new(input: Value, [pattern, flags, _]: &[Value; 3], library: &mut Library) -> Answer<Self> {
        let Value::Text(text) = input else {
            return Err(input.fault("cannot be matched, as it is not a string"));
        };
        let pattern = pattern
            .text()
            .ok_or_else(|| pattern.fault("is not a string"))?;
        let flags = flags
            .text()
            .or(flags.is_null().then_some(""))
            .ok_or_else(|| flags.fault("is not a string"))?;
        Ok(Self {
            text,
            compiled: library.patterns.get(pattern, flags)?.clone(),
        })
    }

    /// Finds the next match, and moves `from` past it.
    fn advance(&self, from: &mut usize, captures: &mut Captures) -> Answer<bool> {
        let (regex, bytes) = (&self.compiled.regex, self.text.as_bytes());
        if *from > bytes.len() || !regex.captures_at(bytes, *from, captures) {
            return regex.check().map(|()| false).or_else(refuse);
        }
        let whole = captures.whole();
        *from = if whole.is_empty() {
            regex.step(bytes, whole.end)
        } else {
            whole.end
        };
        Ok(true)
    }

    /// The flag `n` leaves out empty matches.
    fn counts(&self, captures: &Captures) -> bool {
        !captures.whole().is_empty() || !self.compiled.flags.contains('n')
    }

    /// What `describe` makes of the first match, or with the flag `g` of each.
    async fn all(
        &self,
        pace: &Pace,
        describe: &mut dyn FnMut(&Captures) -> Value,
    ) -> Answer<Vec<Value>> {
        let is_global = self.compiled.flags.contains('g');
        let (mut found, mut captures, mut from) = (Vec::new(), Captures::default(), 0);
        while (is_global || found.is_empty()) && self.advance(&mut from, &mut captures)? {
            if self.counts(&captures) {
                found.push(describe(&captures));
            }
            // Any search may have looked as far as the end.
            pace.count(8 + (self.text.len().saturating_sub(from) / 1024).min(200));
            pace.step().await;
        }
        Ok(found)
    }

    fn part(&self, range: Option<Range<usize>>) -> Value {
        range.map_or(Value::Null, |range| {
            self.text.get(range).unwrap_or_default().into()
        })
    }

    fn groups(
        &self,
        captures: &Captures,
    ) -> impl Iterator<Item = (Option<&str>, Option<Range<usize>>)> {
        self.compiled
            .names
            .iter()
            .zip(1..)
            .map(|(name, group)| (name.as_deref(), captures.get(group)))
    }

    async fn descriptions(&self, pace: &Pace) -> Answer {
        let letters = |range| {
            self.text
                .get(range)
                .map_or(0, |part: &str| part.chars().count())
        };
        let (mut start, mut offset) = (0, 0);
        let mut describe = |captures: &Captures| {
            let whole = captures.whole();
            (start, offset) = (whole.start, offset + letters(start..whole.start));
            let fields = |range: Option<Range<usize>>| {
                let place = |range: &Range<usize>| {
                    offset + letters(start..range.start) - letters(range.start..start)
                };
                let place = range
                    .as_ref()
                    .map_or(Value::from(-1.0), |range| place(range).into());
                let length = range.clone().map_or(0, letters);
                [
                    ("offset", place),
                    ("length", length.into()),
                    ("string", self.part(range)),
                ]
            };
            let group = |(name, range): (Option<&str>, Option<Range<usize>>)| {
                let (is_empty, mut fields) =
                    (range.as_ref().is_none_or(Range::is_empty), fields(range));
                // This is the order of jq's keys.
                fields.swap(1, if is_empty { 2 } else { 1 });
                Value::record(
                    fields
                        .into_iter()
                        .chain([("name", name.map_or(Value::Null, Value::from))]),
                )
            };
            let groups = self.groups(captures).map(group).collect();
            Value::record(
                fields(Some(whole))
                    .into_iter()
                    .chain([("captures", groups)]),
            )
        };
        self.all(pace, &mut describe).await.map(Value::from)
    }

    async fn named_groups(&self, pace: &Pace) -> Answer {
        let mut named = |captures: &Captures| {
            Value::record(
                self.groups(captures)
                    .filter_map(|(name, range)| Some((name?, self.part(range)))),
            )
        };
        self.all(pace, &mut named).await.map(Value::from)
    }

    async fn scan(&self, pace: &Pace) -> Answer {
        let mut texts = |captures: &Captures| match self.compiled.names.len() {
            0 => self.part(captures.get(0)),
            _ => self
                .groups(captures)
                .map(|(_, range)| self.part(range))
                .collect(),
        };
        self.all(pace, &mut texts).await.map(Value::from)
    }

    /// The text before, between and after the matches.
    async fn gaps(&self, pace: &Pace) -> Answer {
        let mut end = 0;
        let mut before = |captures: &Captures| {
            self.part(Some(
                std::mem::replace(&mut end, captures.whole().end)..captures.whole().start,
            ))
        };
        let mut gaps = self.all(pace, &mut before).await?;
        gaps.push(self.part(Some(end..self.text.len())));
        Ok(gaps.into())
    }
}

/// The results of `sub`: the first from the first replacement for each match, the second from the second, and so on.
fn weave(original: Value, gaps: &Value, replacements: &Value) -> Answer {
    let mut results: Vec<Value> = Vec::new();
    for (gap, choices) in gaps.members()?.zip(replacements.members()?) {
        results.resize(results.len().max(choices.size()), Value::Null);
        for (result, choice) in results.iter_mut().zip(choices.members()?) {
            *result = add(std::mem::take(result), &add(gap.clone(), choice)?)?;
        }
    }
    match gaps.members()?.last().filter(|_| !results.is_empty()) {
        Some(rest) => results
            .into_iter()
            .map(|result| add(result, rest))
            .collect(),
        None => Ok(vec![original].into()),
    }
}
