//! A mounted folder that remembers what each path was when the running request first looked at it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::SystemTime;
use tellin_machine::vfs::{
    Backend, BackendFile, Disk, Entry, Error, Fetched, Intent, Metadata, Result, Run, Sight, Time,
    join,
};

/// A script must not be able to fill the runner's memory by asking about paths.
const MOST_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub struct Watched(Rc<Shared>);

struct Shared {
    point: Vec<u8>,
    disk: Disk,
    sightings: RefCell<Sightings>,
    /// The session reads the disk by another way, so nothing is known of what it has looked at.
    is_bypassed: bool,
}

struct Sightings {
    since: Time,
    first: HashMap<Vec<u8>, Option<Metadata>>,
    bytes: usize,
}

pub enum Sighting {
    /// `None` if there was nothing.
    Seen(Option<Metadata>),
    /// It may have been looked at, at any time since then.
    Forgotten(Time),
    Unseen,
}

impl Sightings {
    fn new() -> Self {
        Self {
            since: SystemTime::now().into(),
            first: HashMap::new(),
            bytes: 0,
        }
    }

    fn note(&mut self, path: &[u8], found: Result<Metadata>) {
        let is_known = matches!(found, Ok(_) | Err(Error::NotFound | Error::NotDirectory));
        if is_known && self.bytes < MOST_BYTES && !self.first.contains_key(path) {
            self.bytes += path.len() + size_of::<(Vec<u8>, Metadata)>();
            self.first.insert(path.into(), found.ok());
        }
    }
}

impl Watched {
    pub fn new(point: Vec<u8>, disk: Disk, is_bypassed: bool) -> Self {
        Self(Rc::new(Shared {
            point,
            disk,
            sightings: Sightings::new().into(),
            is_bypassed,
        }))
    }

    pub fn point(&self) -> &[u8] {
        &self.0.point
    }

    pub fn is_hidden(&self, path: &[u8]) -> bool {
        self.0.disk.permit_change(path).is_err()
    }

    pub fn sighting(&self, path: &[u8]) -> Sighting {
        let sightings = self.0.sightings.borrow();
        match sightings.first.get(path) {
            Some(found) => Sighting::Seen(*found),
            None if self.0.is_bypassed || sightings.bytes >= MOST_BYTES => {
                Sighting::Forgotten(sightings.since)
            }
            None => Sighting::Unseen,
        }
    }

    pub fn forget_sightings(&self) {
        self.0.sightings.replace(Sightings::new());
    }

    /// All of a run counts as seen, since only the machine knows how much of it is used.
    fn noting<T: 'static>(
        &self,
        folder: &[u8],
        names: &[&[u8]],
        run: Run<T>,
        metadata: fn(&T) -> Metadata,
    ) -> Run<T> {
        let (items, mut sightings) = (Vec::from_iter(run), self.0.sightings.borrow_mut());
        for (name, item) in names.iter().zip(&items) {
            sightings.note(&join(folder, name), Ok(metadata(item)));
        }
        Box::new(items.into_iter())
    }
}

impl Backend for Watched {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        let found = self.0.disk.metadata(path);
        self.0.sightings.borrow_mut().note(path, found);
        found
    }

    fn survey(&self, queries: &[&[u8]]) -> Result<Vec<Result<Sight>>> {
        let (sights, sightings) = (
            self.0.disk.survey(queries)?,
            &mut *self.0.sightings.borrow_mut(),
        );
        for (query, sight) in queries.iter().zip(&sights) {
            match sight {
                Ok(Sight::Metadata(found)) => sightings.note(query, Ok(*found)),
                Err(error) if !query.ends_with(b"/") => sightings.note(query, Err(*error)),
                _ => {}
            }
        }
        Ok(sights)
    }

    fn fetch(&self, path: &[u8]) -> Option<Fetched> {
        let fetched = self.0.disk.fetch(path)?;
        (self.0.sightings.borrow_mut()).note(path, Ok(fetched.metadata));
        Some(fetched)
    }

    fn metadata_run(&self, folder: &[u8], names: &[&[u8]]) -> Option<Run<Metadata>> {
        let run = self.0.disk.metadata_run(folder, names)?;
        Some(self.noting(folder, names, run, |found| *found))
    }

    fn fetch_run(&self, folder: &[u8], names: &[&[u8]]) -> Option<Run<Fetched>> {
        let run = self.0.disk.fetch_run(folder, names)?;
        Some(self.noting(folder, names, run, |fetched| fetched.metadata))
    }

    fn read_dir(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.0.disk.read_dir(path)
    }

    fn open(&self, path: &[u8], intent: Intent) -> Result<Box<dyn BackendFile>> {
        self.0.disk.open(path, intent)
    }

    fn read_link(&self, path: &[u8]) -> Result<Vec<u8>> {
        self.0.disk.read_link(path)
    }

    fn permit_change(&self, path: &[u8]) -> Result<()> {
        self.0.disk.permit_change(path)
    }
}
