//! From a path to the file that it names. Links are resolved here, so they never lead out of the virtual tree.

use crate::metadata::OWNER_SEARCH;
use crate::nodes::{Body, Id, ROOT, Slot};
use crate::{Error, Fetched, Fs, Kind, Metadata, Result};

const LONGEST_NAME: usize = 255;
pub(crate) const LONGEST_PATH: usize = 4095;
const MOST_LINKS: u32 = 40;

/// A path, and where it starts if it is relative. A plain path converts to one that starts at the root.
#[derive(Clone, Copy, Debug)]
pub struct Location<'a> {
    /// Absolute and free of links, or empty if the directory has been removed.
    pub directory: &'a [u8],
    pub path: &'a [u8],
}

impl<'a, P: AsRef<[u8]> + ?Sized> From<&'a P> for Location<'a> {
    fn from(path: &'a P) -> Self {
        Self {
            directory: b"/",
            path: path.as_ref(),
        }
    }
}

/// What an operation does when its path names a symbolic link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Links {
    Follow,
    Keep,
}

/// `name` inside `directory`, where an empty directory is the top of a mount.
pub fn join(directory: &[u8], name: &[u8]) -> Vec<u8> {
    let separator: &[u8] = if matches!(directory, [] | [.., b'/']) {
        b""
    } else {
        b"/"
    };
    [directory, separator, name].concat()
}

#[derive(Clone)]
pub(crate) enum Place {
    Node(Id),
    Lower(Box<Lower>),
    Absent,
}

/// A file that only a backend holds.
#[derive(Clone)]
pub(crate) struct Lower {
    pub path: Vec<u8>,
    pub metadata: Metadata,
}

/// How a path ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Name,
    Slash,
    Dot,
    DotDot,
    Root,
}

/// The places from the root down to a file. Only the last can be absent.
pub(crate) struct Trail {
    /// Absolute, and free of links.
    pub path: Vec<u8>,
    /// Each with the length of `path` up to it.
    pub steps: Vec<(usize, Place)>,
    pub ending: Ending,
    /// The last place, already open.
    pub fetched: Option<Fetched>,
    links_followed: u32,
}

impl Trail {
    pub fn depth(&self) -> usize {
        self.steps.len() - 1
    }

    pub fn place(&self) -> &Place {
        &self.steps[self.depth()].1
    }

    pub fn parent(&self) -> &Place {
        &self.steps[self.depth().saturating_sub(1)].1
    }

    pub fn exists(&self) -> bool {
        !matches!(self.place(), Place::Absent)
    }

    /// Whether the path ended in a name that could be made or removed.
    pub fn is_named(&self) -> bool {
        matches!(self.ending, Ending::Name | Ending::Slash)
    }

    pub fn name_at(&self, depth: usize) -> &[u8] {
        let upto = &self.path[..self.steps[depth].0];
        upto.rsplit(|&byte| byte == b'/').next().unwrap_or(upto)
    }

    pub fn name(&self) -> &[u8] {
        self.name_at(self.depth())
    }

    fn back_to(&mut self, depth: usize) {
        self.steps.truncate(depth + 1);
        self.path.truncate(self.steps[depth].0);
    }
}

/// What to do with a link in the last place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Last {
    Follow,
    /// Follow it, and fetch the file, which is about to be read.
    Fetch,
    /// Follow it, unless a slash follows: no file could be made there.
    Create,
    /// Keep it, unless a slash follows.
    Keep,
    /// Keep it: the name itself is to be made or removed.
    Name,
}

impl Fs {
    /// The last place may be absent.
    pub(crate) fn resolve(&self, location: Location, links: Links) -> Result<Trail> {
        self.trail(
            location,
            if links == Links::Follow {
                Last::Follow
            } else {
                Last::Keep
            },
        )
    }

    pub(crate) fn resolve_name(&self, location: Location) -> Result<Trail> {
        self.trail(location, Last::Name)
    }

    pub(crate) fn resolve_existing(&self, location: Location, links: Links) -> Result<Trail> {
        let trail = self.resolve(location, links)?;
        self.check_exists(&trail)?;
        Ok(trail)
    }

    pub(crate) fn check_exists(&self, trail: &Trail) -> Result<Kind> {
        let kind = self.summary(trail.place())?.kind;
        if trail.ending == Ending::Slash && kind != Kind::Directory {
            Err(Error::NotDirectory)
        } else {
            Ok(kind)
        }
    }

    pub(crate) fn trail(
        &self,
        Location { directory, path }: Location,
        last: Last,
    ) -> Result<Trail> {
        if path.len() > LONGEST_PATH {
            return Err(Error::NameTooLong);
        }
        let mut trail = Trail {
            path: Vec::with_capacity(directory.len() + path.len() + 2),
            steps: Vec::with_capacity(8),
            ending: Ending::Root,
            fetched: None,
            links_followed: 0,
        };
        trail.path.push(b'/');
        trail.steps.push((1, Place::Node(ROOT)));
        match path.first() {
            Some(b'/') => {}
            Some(_) if !directory.is_empty() => {
                for name in directory
                    .split(|&byte| byte == b'/')
                    .filter(|name| !name.is_empty())
                {
                    self.descend(&mut trail, name, None)?;
                }
            }
            _ => return Err(Error::NotFound),
        }
        self.walk(&mut trail, path, last, false)?;
        Ok(trail)
    }

    /// Recurses once for each link that it follows, so at most [`MOST_LINKS`] deep.
    fn walk(&self, trail: &mut Trail, path: &[u8], last: Last, more: bool) -> Result<()> {
        if path.starts_with(b"/") {
            trail.back_to(0);
            trail.ending = Ending::Root;
        }
        let mut names = path
            .split(|&byte| byte == b'/')
            .filter(|name| !name.is_empty())
            .peekable();
        while let Some(name) = names.next() {
            let passing = more || names.peek().is_some();
            let slash = !passing && path.ends_with(b"/");
            let directory = self.summary(trail.place())?;
            if directory.kind != Kind::Directory {
                return Err(Error::NotDirectory);
            }
            directory.require(OWNER_SEARCH)?;
            match name {
                b"." => trail.ending = Ending::Dot,
                b".." => {
                    trail.back_to(trail.depth().saturating_sub(1));
                    trail.ending = Ending::DotDot;
                }
                _ => {
                    self.descend(trail, name, (!passing).then_some(last))?;
                    trail.ending = Ending::Name;
                    let follow = passing
                        || matches!(last, Last::Follow | Last::Fetch)
                        || last == if slash { Last::Keep } else { Last::Create };
                    if follow && let Some(target) = self.link_target(trail.place())? {
                        trail.links_followed += 1;
                        if trail.links_followed > MOST_LINKS {
                            return Err(Error::Loop);
                        }
                        trail.back_to(trail.depth() - 1);
                        self.walk(
                            trail,
                            &target,
                            if matches!(last, Last::Create | Last::Fetch) {
                                last
                            } else {
                                Last::Follow
                            },
                            passing,
                        )?;
                    }
                    if slash && trail.ending == Ending::Name {
                        trail.ending = Ending::Slash;
                    }
                }
            }
        }
        Ok(())
    }

    /// `last` is `None` if more of the path follows.
    fn descend(&self, trail: &mut Trail, name: &[u8], last: Option<Last>) -> Result<()> {
        // The bound on the whole path also bounds the cost of a look-up in a very deep directory.
        if name.len() > LONGEST_NAME || trail.path.len() > 4 * LONGEST_PATH {
            return Err(Error::NameTooLong);
        }
        // Here, since a name can also come from the target of a link.
        if name.contains(&0) {
            return Err(Error::Invalid);
        }
        if trail.depth() > 0 {
            trail.path.push(b'/');
        }
        trail.path.extend_from_slice(name);
        let passing = last.is_none();
        let place = if let Some(mounted) = self.mounted_at(&trail.path, passing) {
            mounted?
        } else if last == Some(Last::Fetch)
            && let Some((place, fetched)) = self.fetch_child(trail.place(), name)
        {
            trail.fetched = Some(fetched);
            place
        } else {
            self.child(trail.place(), name, passing)?
        };
        trail.steps.push((trail.path.len(), place));
        Ok(())
    }

    pub(crate) fn child(&self, directory: &Place, name: &[u8], passing: bool) -> Result<Place> {
        match directory {
            Place::Node(id) => {
                let node = &self.nodes[*id];
                let directory = node.directory().ok_or(Error::NotDirectory)?;
                match (directory.entries.get(name), &directory.lower) {
                    (Some(Slot::Node(child)), _) => Ok(Place::Node(*child)),
                    (None, Some(lower)) => self.look_lower(node.device, join(lower, name), passing),
                    _ => Ok(Place::Absent),
                }
            }
            Place::Lower(lower) => {
                self.look_lower(lower.metadata.device, join(&lower.path, name), passing)
            }
            Place::Absent => Err(Error::NotFound),
        }
    }

    pub(crate) fn link_target(&self, place: &Place) -> Result<Option<Vec<u8>>> {
        match place {
            Place::Node(id) if let Body::Symlink(target) = &self.nodes[*id].body => {
                Ok(Some(target.clone()))
            }
            Place::Lower(lower) if lower.metadata.kind == Kind::Symlink => self
                .backend(lower.metadata.device)?
                .read_link(&lower.path)
                .map(Some),
            _ => Ok(None),
        }
    }
}
