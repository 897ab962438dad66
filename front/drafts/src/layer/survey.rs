//! Looks through an upper folder, at a cost that does not grow with what Git ignores there.

use super::handle::{Handle, READ, SEARCH};
use super::rules::Rules;
use super::upper::{self, Mark, Marks, Upper};
use crate::disk::{Found, Tree, is_absence};
use crate::key::Key;
use rustix::fs::FileType;
use std::collections::{BTreeSet, HashMap};
use std::io;
use std::rc::Rc;
use std::time::{Duration, SystemTime};
use tellin_machine::vfs::Time;

/// A file's times come from a clock that can be this far behind.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// How far a path is under Git's rules.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Judged,
    /// It is ignored, but for what is tracked or exempt.
    Ignored,
    /// Nothing in it is ignored.
    Exempt,
}

/// The names in one folder, which stay the same for as long as its time does.
struct Listing {
    changed: Option<Time>,
    is_opaque: bool,
    is_on_disk: bool,
    followed: Vec<(Vec<u8>, Standing)>,
    ignored: Rc<[Key]>,
}

pub struct Surveyor {
    rules: Rules,
    listings: HashMap<Key, Rc<Listing>>,
    /// Paths that are followed whatever the rules say, and whether that goes for all below them.
    exempt: HashMap<Key, bool>,
}

pub struct Survey {
    pub marks: Marks,
    /// The uppermost paths that are ignored, unless they are as in the last survey.
    pub ignored: Option<BTreeSet<Key>>,
}

struct Walk<'a> {
    surveyor: &'a mut Surveyor,
    upper: &'a Upper,
    tree: &'a Tree,
    settled_before: Time,
    listings: HashMap<Key, Rc<Listing>>,
    has_listed: bool,
    marks: Vec<(Key, Mark)>,
    ignored: Vec<Rc<[Key]>>,
}

impl Surveyor {
    pub fn new(rules: Rules) -> Self {
        let (listings, exempt) = Default::default();
        Self {
            rules,
            listings,
            exempt,
        }
    }

    /// Call when the rules, or the disk, may have changed.
    pub fn forget(&mut self) {
        self.rules.forget();
        self.listings.clear();
    }

    pub fn exempt(&mut self, key: &Key, is_whole: bool) {
        for folder in key.ancestors() {
            self.exempt.entry(folder).or_default();
        }
        *self.exempt.entry(key.clone()).or_default() |= is_whole;
        self.listings.clear();
    }

    pub fn survey(&mut self, upper: &Upper, tree: &Tree, top: &Key) -> io::Result<Survey> {
        self.rules.forget_folders();
        let mut walk = Walk {
            settled_before: (SystemTime::now() - CLOCK_TICK).into(),
            listings: HashMap::with_capacity(self.listings.len()),
            surveyor: self,
            upper,
            tree,
            has_listed: false,
            marks: Vec::new(),
            ignored: Vec::new(),
        };
        let found = Handle::look(&upper.0, top)?.ok_or(io::ErrorKind::NotFound)?;
        walk.enter(
            &|| upper.folder(top, READ | SEARCH),
            top,
            found,
            Standing::Judged,
        )?;
        let Walk {
            listings,
            has_listed,
            marks,
            ignored,
            ..
        } = walk;
        self.listings = listings;
        Ok(Survey {
            marks: marks.into_iter().collect(),
            ignored: has_listed.then(|| {
                ignored
                    .iter()
                    .flat_map(|keys| keys.iter().cloned())
                    .collect()
            }),
        })
    }
}

impl Walk<'_> {
    fn is_disk_folder(&self, key: &Key) -> bool {
        matches!(self.tree.look(key), Ok(Some(found)) if found.state.is_directory())
    }

    fn list(
        &mut self,
        folder: &Handle,
        key: &Key,
        changed: Time,
        standing: Standing,
    ) -> io::Result<Listing> {
        let (mut followed, mut ignored) = (Vec::new(), Vec::new());
        for (name, kind) in folder.entries()? {
            let inner = key.child(&name);
            let exempt = self.surveyor.exempt.get(&inner).copied();
            if standing == Standing::Exempt || exempt == Some(true) {
                followed.push((name, Standing::Exempt));
                continue;
            }
            let is_folder = kind == FileType::Directory
                || (kind == FileType::CharacterDevice && self.is_disk_folder(&inner));
            let (is_ruled_out, is_tracked) =
                self.surveyor.rules.judge(self.upper, &inner, is_folder);
            if !is_ruled_out && standing == Standing::Judged {
                followed.push((name, Standing::Judged));
            } else if is_tracked || exempt.is_some() {
                followed.push((name, Standing::Ignored));
            } else {
                ignored.push(inner);
            }
        }
        self.has_listed = true;
        Ok(Listing {
            changed: Some(changed).filter(|&changed| changed < self.settled_before),
            is_opaque: upper::is_opaque(folder),
            is_on_disk: self.is_disk_folder(key),
            followed,
            ignored: ignored.into(),
        })
    }

    /// Most folders hold only what Git ignores, and are as they were. There is no need to `open` those.
    fn enter(
        &mut self,
        open: &dyn Fn() -> io::Result<Handle>,
        key: &Key,
        found: Found,
        standing: Standing,
    ) -> io::Result<()> {
        upper::check_length(key)?;
        let listing = match self.surveyor.listings.get(key) {
            Some(known) if known.changed == Some(found.changed) => known.clone(),
            _ => Rc::new(self.list(&open()?, key, found.changed, standing)?),
        };
        let folder = (!listing.followed.is_empty()).then(open).transpose()?;
        let (marks_before, ignored_before) = (self.marks.len(), self.ignored.len());
        self.ignored
            .extend((!listing.ignored.is_empty()).then(|| listing.ignored.clone()));
        if let Some(folder) = folder {
            for (name, standing) in &listing.followed {
                match self.visit(&folder, name, key.child(name), *standing) {
                    // A job has removed it just now, so the folder will be listed again.
                    Err(error) if is_absence(&error) => {}
                    visited => visited?,
                }
            }
        }
        let holds_only_ignored =
            self.marks.len() == marks_before && self.ignored.len() > ignored_before;
        if holds_only_ignored && !listing.is_on_disk && !self.surveyor.exempt.contains_key(key) {
            self.ignored
                .splice(ignored_before.., [Rc::from([key.clone()])]);
        } else {
            let (is_opaque, is_settled) = (listing.is_opaque, true);
            self.marks.push((
                key.clone(),
                Mark {
                    found,
                    is_opaque,
                    is_settled,
                },
            ));
        }
        self.listings.insert(key.clone(), listing);
        Ok(())
    }

    fn visit(
        &mut self,
        folder: &Handle,
        name: &[u8],
        key: Key,
        standing: Standing,
    ) -> io::Result<()> {
        let found = folder.name(name).look()?;
        if found.state.is_directory() {
            return self.enter(
                &|| folder.folder(name, READ | SEARCH),
                &key,
                found,
                standing,
            );
        }
        let (is_opaque, is_settled) = (false, found.changed < self.settled_before);
        self.marks.push((
            key,
            Mark {
                found,
                is_opaque,
                is_settled,
            },
        ));
        Ok(())
    }
}
