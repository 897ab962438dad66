//! A fast path for going through a mounted folder. Once its files are being looked at or read in the order of their
//! names, the backend is asked about a run of the next ones in one call.
//!
//! A listing only suggests the names: each run finds its folder anew. What it brought is handed out once, and only
//! until anything is changed through this filesystem or [`Fs::refresh`] is called.

use crate::resolve::{LONGEST_PATH, Lower};
use crate::{Backend, Entry, Fetched, Fs, Kind, Links, Location, Metadata, join};

/// The most files in a run. Those that are fetched hold a descriptor each.
pub const LONGEST_RUN: usize = 32;
/// So many files must have come in order before any is read ahead.
const SHORTEST_RUN: usize = 2;
/// How many folders, each inside the one before, are remembered.
const DEEPEST: usize = 32;

/// What a backend has for some names, in their order. It may end early.
pub type Run<T> = Box<dyn ExactSizeIterator<Item = T>>;
/// [`Backend::metadata_run`] or [`Backend::fetch_run`].
type Ask<T> = fn(&dyn Backend, &[u8], &[&[u8]]) -> Option<Run<T>>;

/// A folder, as it was spelt by whoever listed it.
struct Listing {
    directory: Vec<u8>,
    path: Vec<u8>,
    /// Sorted, each with a slash after it. An empty one stands for anything but a regular file.
    names: Vec<u8>,
    /// For each [`Lane`], where in `names` it has got to.
    cursors: [usize; 2],
}

/// Follows one kind of request through the latest listing.
struct Lane<T> {
    /// About how many files have come in order, and so how many more are worth asking for.
    streak: usize,
    /// That of the files in memory, as the streak began.
    revision: u32,
    waiting: Option<Waiting<T>>,
}

/// The rest of a run. It starts at its lane's cursor.
struct Waiting<T> {
    device: u16,
    /// As the backend knows it.
    folder: Vec<u8>,
    run: Run<T>,
}

#[derive(Default)]
pub(crate) struct Ahead {
    listings: Vec<Listing>,
    looks: Lane<Metadata>,
    reads: Lane<Fetched>,
    /// The mounts whose backends have no runs.
    declined: Vec<u16>,
}

impl<T> Default for Lane<T> {
    fn default() -> Self {
        Self {
            streak: 0,
            revision: 0,
            waiting: None,
        }
    }
}

impl<T> Lane<T> {
    /// The files are not coming in order, or are being changed.
    fn reset(&mut self) {
        (self.streak, self.waiting) = (0, None);
    }

    /// The run was too long to be used up.
    fn interrupt(&mut self) {
        if self.waiting.take().is_some() {
            self.streak /= 2;
        }
    }
}

/// So that `.`, `./` and no folder at all are the same, as are `a` and `a/`.
fn plain_spelling(folder: &[u8]) -> &[u8] {
    match folder {
        b"." | b"./" => b"",
        [rest @ .., b'/'] if !rest.is_empty() => rest,
        _ => folder,
    }
}

impl Listing {
    fn names_from(&self, cursor: usize) -> impl Iterator<Item = &[u8]> {
        self.names[cursor..].split(|&byte| byte == b'/')
    }

    /// Moves a cursor past the names before `wanted`. Returns whether one was a file's, and whether `wanted` is next.
    fn seek(&mut self, lane: usize, wanted: &[u8]) -> (bool, bool) {
        let mut has_skipped = false;
        while self.cursors[lane] < self.names.len() {
            let name = self.names_from(self.cursors[lane]).next().unwrap_or(b"");
            if name >= wanted {
                return (has_skipped, name.len() == wanted.len() && name == wanted);
            }
            has_skipped |= !name.is_empty();
            self.cursors[lane] += name.len() + 1;
        }
        (has_skipped, false)
    }
}

impl Ahead {
    pub fn interrupt(&mut self) {
        self.looks.interrupt();
        self.reads.interrupt();
    }

    pub fn reset(&mut self) {
        self.looks.reset();
        self.reads.reset();
    }

    pub fn note_listing(&mut self, location: Location, entries: &[Entry]) {
        self.interrupt();
        let path = plain_spelling(location.path);
        let leads_there = |above: &Listing| {
            above.directory == location.directory
                && above.path.len() < path.len()
                && path.starts_with(&above.path)
        };
        while self.listings.pop_if(|last| !leads_there(last)).is_some() {}
        self.listings.truncate(DEEPEST - 1);
        let mut names = Vec::with_capacity(entries.iter().map(|entry| entry.name.len() + 1).sum());
        for entry in entries {
            if entry.kind == Kind::File {
                names.extend_from_slice(&entry.name);
            }
            names.push(b'/');
        }
        self.listings.push(Listing {
            directory: location.directory.into(),
            path: path.into(),
            names,
            cursors: [0; 2],
        });
    }

    /// Makes the listing of the folder that holds `location` the latest, and returns the name in it.
    fn enter<'a>(&mut self, Location { directory, path }: Location<'a>) -> Option<&'a [u8]> {
        if self.listings.is_empty() || path.len() > LONGEST_PATH {
            return None;
        }
        let slash = path.iter().rposition(|&byte| byte == b'/');
        let (folder, name) = path.split_at(slash.map_or(0, |slash| slash + 1));
        let folder = plain_spelling(folder);
        let depth = (self.listings.iter())
            .rposition(|listing| listing.path == folder && listing.directory == directory)?;
        if depth + 1 < self.listings.len() {
            self.listings.truncate(depth + 1);
            self.interrupt();
        }
        (!name.is_empty()).then_some(name)
    }
}

impl Fs {
    /// `None` unless `location` is the regular file that was expected next.
    pub(crate) fn metadata_ahead(&self, location: Location) -> Option<Metadata> {
        let ahead = &mut *self.ahead.borrow_mut();
        let name = ahead.enter(location)?;
        let (listing, lane) = ((ahead.listings.last_mut()?, 0), &mut ahead.looks);
        let ask: Ask<_> = |backend, folder, names| backend.metadata_run(folder, names);
        self.advance(
            listing,
            lane,
            name,
            &mut ahead.declined,
            ask,
            |at, found| {
                let device = at.device;
                Metadata { device, ..found }
            },
        )
    }

    /// As [`Fs::metadata_ahead`], for a file that is to be read.
    pub(crate) fn fetch_ahead(&self, location: Location) -> Option<(Lower, Fetched)> {
        let ahead = &mut *self.ahead.borrow_mut();
        let name = ahead.enter(location)?;
        let (listing, lane) = ((ahead.listings.last_mut()?, 1), &mut ahead.reads);
        let ask: Ask<_> = |backend, folder, names| backend.fetch_run(folder, names);
        let place = |at: &Waiting<Fetched>, mut fetched: Fetched| {
            fetched.metadata.device = at.device;
            let (path, metadata) = (join(&at.folder, name), fetched.metadata);
            (Lower { path, metadata }, fetched)
        };
        self.advance(listing, lane, name, &mut ahead.declined, ask, place)
    }

    /// Moves a lane past `name`, and gives `finish` what its run has for that.
    fn advance<T, R>(
        &self,
        (listing, number): (&mut Listing, usize),
        lane: &mut Lane<T>,
        name: &[u8],
        declined: &mut Vec<u16>,
        ask: Ask<T>,
        finish: impl FnOnce(&Waiting<T>, T) -> R,
    ) -> Option<R> {
        let (has_skipped, is_next) = listing.seek(number, name);
        if has_skipped || lane.revision != self.revision() {
            lane.reset();
            lane.revision = self.revision();
        }
        if !is_next {
            return None;
        }
        if lane.waiting.is_none() && lane.streak >= SHORTEST_RUN {
            let names = listing.names_from(listing.cursors[number]);
            let names = names.take_while(|name| !name.is_empty()).take(lane.streak);
            lane.waiting = self.begin_run(listing, names.collect(), declined, ask);
        }
        listing.cursors[number] += name.len() + 1;
        lane.streak = LONGEST_RUN.min(lane.streak + 1);
        let waiting = lane.waiting.as_mut()?;
        let found = waiting.run.next().map(|item| finish(waiting, item));
        if waiting.run.len() == 0 {
            lane.waiting = None;
        }
        found
    }

    /// It covers `names` up to the first that is not the backend's alone.
    fn begin_run<T>(
        &self,
        listing: &Listing,
        mut names: Vec<&[u8]>,
        declined: &mut Vec<u16>,
        ask: Ask<T>,
    ) -> Option<Waiting<T>> {
        if names.len() < SHORTEST_RUN {
            return None;
        }
        // Going on to `.` checks that the folder may be searched.
        let inside = Location {
            directory: &listing.directory,
            path: &join(&listing.path, b"."),
        };
        let trail = self.resolve(inside, Links::Follow).ok()?;
        let has_mounts = self.leads_to_mount(&trail.path);
        let is_covered = |name: &&[u8]| {
            self.backing_of(trail.place(), name).is_none()
                || (has_mounts && self.leads_to_mount(&join(&trail.path, name)))
        };
        names.truncate(names.iter().position(is_covered).unwrap_or(names.len()));
        let (device, folder) = self.backing_of(trail.place(), names.first()?)?;
        if declined.contains(&device) {
            return None;
        }
        let Some(run) = ask(self.backend(device).ok()?, folder, &names) else {
            declined.push(device);
            return None;
        };
        Some(Waiting {
            device,
            folder: folder.into(),
            run,
        })
    }
}
