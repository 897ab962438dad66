//! Looks at many paths below one folder. A backend is asked about them all at once, which spares a sandbox's guest a call
//! to its runner for each.

use crate::nodes::Slot;
use crate::resolve::Place;
use crate::{Entry, Error, Fs, Kind, Links, Location, Metadata, Result, join};
use serde::{Deserialize, Serialize};

/// The most paths that a backend is asked about at once.
pub const LARGEST_SURVEY: usize = 1024;

/// What a survey finds at a path: the entries in no set order if that ends in a slash, and else its metadata.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sight {
    Metadata(Metadata),
    Entries(Vec<Entry>),
}

/// The path without a final slash, and whether it had one.
pub(crate) fn split_query(query: &[u8]) -> (&[u8], bool) {
    query
        .strip_suffix(b"/")
        .map_or((query, false), |path| (path, true))
}

/// Whether it is made of plain names. A lone slash asks for the entries of the top.
pub fn is_plain_query(query: &[u8]) -> bool {
    let mut names = split_query(query).0.split(|&byte| byte == b'/');
    query == b"/" || names.all(|name| !matches!(name, b"" | b"." | b".."))
}

impl Fs {
    /// Each query starts at `folder`. One that leads through a link finds [`Error::NotDirectory`] or [`Error::NotFound`].
    pub fn survey<'a>(
        &self,
        folder: impl Into<Location<'a>>,
        queries: &[&[u8]],
    ) -> Result<Vec<Result<Sight>>> {
        let trail = self.resolve_existing(folder.into(), Links::Follow)?;
        let (start, device) = (join(&trail.path, b""), self.summary(trail.place())?.device);
        let places = self.attached().flat_map(|(_, mount)| mount.places());
        let mounted = Vec::from_iter(places.filter_map(|place| place.strip_prefix(&start[..])));
        let meets_mount = |query: &[u8]| {
            (mounted.iter()).any(|place| query.starts_with(place) || place.starts_with(query))
        };
        let (mut sights, mut passed_on) = (Vec::with_capacity(queries.len()), Vec::new());
        for &query in queries {
            if !is_plain_query(query) {
                return Err(Error::Invalid);
            }
            let is_direct = query != b"/" && !meets_mount(query);
            match is_direct
                .then(|| self.lower_query(trail.place(), query))
                .flatten()
            {
                Some(lower) => {
                    passed_on.push((sights.len(), lower));
                    sights.push(Err(Error::Io));
                }
                None => sights.push(self.sight(&trail.path, query)),
            }
        }
        let mut waiting = &passed_on[..];
        while !waiting.is_empty() {
            let asked = Vec::from_iter(
                waiting
                    .iter()
                    .take(LARGEST_SURVEY)
                    .map(|(_, query)| &query[..]),
            );
            let found = self.backend(device)?.survey(&asked)?;
            let answered = waiting.split_off(..found.len().max(1)).ok_or(Error::Io)?;
            for ((position, _), mut sight) in answered.iter().zip(found) {
                if let Ok(Sight::Metadata(metadata)) = &mut sight {
                    metadata.device = device;
                }
                sights[*position] = sight;
            }
        }
        Ok(sights)
    }

    /// The query as a backend knows it, unless the overlay has a say about that path.
    fn lower_query(&self, top: &Place, mut query: &[u8]) -> Option<Vec<u8>> {
        let mut id = match top {
            Place::Node(id) => *id,
            Place::Lower(lower) => return Some(join(&lower.path, query)),
            Place::Absent => return None,
        };
        loop {
            let directory = self.nodes[id].directory()?;
            let slash = query.iter().position(|&byte| byte == b'/');
            let name =
                Some(&query[..slash.unwrap_or(query.len())]).filter(|name| !name.is_empty())?;
            match directory.entries.get(name) {
                Some(Slot::Node(child)) => (id, query) = (*child, &query[slash? + 1..]),
                Some(Slot::Deleted) => return None,
                None => return Some(join(directory.lower.as_ref()?, query)),
            }
        }
    }

    /// `top` is absolute, and free of links.
    fn sight(&self, top: &[u8], query: &[u8]) -> Result<Sight> {
        let (path, lists) = split_query(query);
        let whole = if path.is_empty() {
            top.into()
        } else {
            join(top, path)
        };
        let trail = match self.resolve_existing(Location::from(&whole), Links::Keep) {
            Ok(trail) if trail.path == whole => trail,
            Ok(_) | Err(Error::Loop) => return Err(Error::NotDirectory),
            Err(error) => return Err(error),
        };
        match self.place_metadata(trail.place())? {
            found if !lists => Ok(Sight::Metadata(found)),
            found if found.kind == Kind::Directory => self.read_dir(&whole).map(Sight::Entries),
            _ => Err(Error::NotDirectory),
        }
    }
}
