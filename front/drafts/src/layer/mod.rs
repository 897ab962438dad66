//! The upper layer of one of the kernel's overlays, which gives out and takes in changes as a virtual machine does.
//!
//! Programs that are not trusted write there, and may be doing so at any time.

mod handle;
mod moves;
mod named;
mod restore;
mod rules;
mod survey;
mod upper;

pub use named::take_in_named;

use crate::change::{State, copy_and_digest};
use crate::disk::{Name, Tree, is_absence};
use crate::error::{At, Result};
use crate::key::Key;
use moves::Moves;
use rules::{GITIGNORE, Rules};
use std::cell::LazyCell;
use std::collections::{BTreeSet, VecDeque};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use survey::Surveyor;
use tellin_machine::vfs::{Contents, Entity, Kind, Metadata, Touched};
use tellin_os::Os;
use upper::{Mark, Marks, Upper};

const PATHS_IN_A_BATCH: usize = 1000;
const PIECE: u64 = 1 << 20;

/// Where in a draft's folder the layer of one of its roots is.
pub fn folder_in(draft: &Path, root: usize) -> PathBuf {
    draft.join(format!("layer-{root}"))
}

/// Leaves only what is `ignored` in a layer that is not mounted. The draft's log has the rest.
pub fn put_away(folder: &Path, tree: &Tree, root: usize, ignored: &BTreeSet<Key>) -> Result<()> {
    let work = || {
        fs::create_dir_all(folder.join("upper"))?;
        let folder = Rc::new(File::open(folder)?);
        Name::new(&folder, b"work").remove_all()?;
        Upper::of(&folder)?.prune(tree, &Key::top(root), ignored)
    };
    work().at(|| folder.into())
}

pub struct Layer {
    top: Key,
    tree: Tree,
    /// It holds `upper`.
    folder: Rc<File>,
    upper: Upper,
    merged: Rc<File>,
    surveyor: Surveyor,
    moves: Moves,
    /// The upper folder, as far as it has been given out or is about to be.
    marks: Marks,
    /// The uppermost paths in it that Git ignores.
    pub ignored: BTreeSet<Key>,
    /// The paths that have changed, and are not known to be in the draft yet.
    touched: BTreeSet<Key>,
    /// Those that the running capture has yet to take.
    untaken: VecDeque<Key>,
}

impl Layer {
    pub fn new(
        os: Rc<dyn Os>,
        tree: Tree,
        root: usize,
        [folder, merged]: [File; 2],
        ignored: BTreeSet<Key>,
    ) -> Result<Self> {
        let (top, folder) = (Key::top(root), Rc::new(folder));
        let upper = Upper::of(&folder).at(|| tree.real(&top))?;
        let unchanged_top = upper
            .mark(&top)
            .at(|| tree.real(&top))?
            .map(|mark| (top.clone(), mark));
        Ok(Self {
            surveyor: Surveyor::new(Rules::new(os, tree.real(&top))),
            marks: unchanged_top.into_iter().collect(),
            merged: Rc::new(merged),
            moves: Moves::default(),
            touched: BTreeSet::new(),
            untaken: VecDeque::new(),
            top,
            tree,
            folder,
            upper,
            ignored,
        })
    }

    fn here<T>(&self, key: &Key, result: io::Result<T>) -> Result<T> {
        result.at(|| self.tree.real(key))
    }

    /// Whether the session has put something of its own at `key`.
    pub fn has_own(&self, key: &Key) -> bool {
        matches!(self.upper.mark(key), Ok(Some(mark)) if !mark.is_folder())
    }

    /// Finds what has changed, for [`Layer::take`]. Returns whether `ignored` has.
    pub fn survey(&mut self) -> Result<bool> {
        self.tree.forget_folders();
        let mut has_other_ignored = false;
        // What is found can change what is ignored: first the rules, and then what was moved.
        for _ in 0..3 {
            let survey = self.surveyor.survey(&self.upper, &self.tree, &self.top);
            let survey = self.here(&self.top, survey)?;
            let mut is_stale = self.compare(survey.marks, survey.ignored.as_ref())?;
            if let Some(ignored) = survey.ignored.filter(|ignored| *ignored != self.ignored) {
                // An apply would remove such a file from its old place, so it has to put it in the new.
                for key in ignored.difference(&self.ignored) {
                    if matches!(self.upper.mark(key), Ok(Some(mark)) if self.moves.could_be_moved(&mark.found.state))
                    {
                        self.surveyor.exempt(key, true);
                        is_stale = true;
                    }
                }
                (self.ignored, has_other_ignored) = (ignored, true);
            }
            if !is_stale {
                break;
            }
            self.surveyor.forget();
        }
        self.untaken = self.touched.iter().cloned().collect();
        Ok(has_other_ignored)
    }

    /// Takes `marks` in place of the known ones. Returns whether a `.gitignore` is among what differs.
    fn compare(&mut self, marks: Marks, ignored: Option<&BTreeSet<Key>>) -> Result<bool> {
        let mut pairs = self.marks.iter().zip(&marks);
        if self.marks.len() == marks.len()
            && pairs.all(|(old, new)| old.0 == new.0 && old.1.is_still(new.1))
        {
            self.marks = marks;
            return Ok(false);
        }
        let (mut changed, mut has_other_rules) = (BTreeSet::new(), false);
        let new = marks.keys().filter(|key| !self.marks.contains_key(key));
        for key in self.marks.keys().chain(new) {
            let (old, new) = (self.marks.get(key), marks.get(key));
            if old.zip(new).is_some_and(|(old, new)| old.is_still(new)) {
                continue;
            }
            has_other_rules |=
                key.name() == GITIGNORE && old.map(|old| &old.found) != new.map(|new| &new.found);
            changed.insert(key.clone());
            if [old, new].into_iter().flatten().any(Mark::covers) {
                upper::add_disk_paths(&self.tree, key, &mut changed)?;
            }
        }
        for key in &changed {
            if is_gone(&marks, ignored.unwrap_or(&self.ignored), key)
                && let Some(found) = self.tree.look(key)?
            {
                self.moves.note_gone(key, &found.state);
            }
        }
        self.touched.append(&mut changed);
        self.marks = marks;
        Ok(has_other_rules)
    }

    pub fn has_unsaved(&self) -> bool {
        !self.touched.is_empty()
    }

    /// Call once all that was taken is in the draft.
    pub fn note_saved(&mut self) {
        self.touched.clear();
    }

    pub fn take(&mut self) -> Result<Vec<Touched>> {
        let mut batch = Vec::new();
        while batch.len() < PATHS_IN_A_BATCH
            && let Some(key) = self.untaken.pop_front()
        {
            let now = match self.marks.get(&key).cloned() {
                _ if is_gone(&self.marks, &self.ignored, &key) => None,
                Some(mark) => Some(self.own_entity(&key, &mark)?),
                None => self.disk_entity(&key)?,
            };
            batch.push(Touched {
                path: key.path.into(),
                now,
            });
        }
        Ok(batch)
    }

    fn own_entity(&mut self, key: &Key, mark: &Mark) -> Result<Entity> {
        let metadata = mark.metadata();
        let contents = match metadata.kind {
            Kind::Symlink => Contents::Bytes(self.here(key, self.upper.read_link(key))?.into()),
            Kind::File => match self.origin(key, &mark.found.state) {
                Some((origin, inode)) => {
                    let contents = Contents::Mounted(origin.path.into());
                    return Ok(Entity {
                        metadata: Metadata { inode, ..metadata },
                        contents,
                    });
                }
                None => Contents::Bytes(Default::default()),
            },
            _ => Contents::None,
        };
        Ok(Entity { metadata, contents })
    }

    /// The disk's file that was moved to `key` and not edited, with its inode number.
    fn origin(&mut self, key: &Key, state: &State) -> Option<(Key, u64)> {
        let Self {
            moves, upper, tree, ..
        } = self;
        let hashed = LazyCell::new(|| {
            let mut contents = upper.open(key).ok()?.take(state.size);
            let (digest, _) = copy_and_digest(&mut contents, &mut io::sink()).ok()?;
            Some(State {
                digest: Some(digest),
                ..state.clone()
            })
        });
        let has_same_contents = |old: &Key| {
            let is_readable = || tree.read(old, state).is_ok();
            state.links == 1
                && hashed
                    .as_ref()
                    .is_some_and(|new| tree.holds(old, new).unwrap_or(false) && is_readable())
        };
        let origin = moves.origin(key, state, has_same_contents)?;
        let inode = tree.look(&origin).ok()??.state.inode;
        Some((origin, inode))
    }

    fn disk_entity(&self, key: &Key) -> Result<Option<Entity>> {
        let Some(found) = self.tree.look(key)? else {
            return Ok(None);
        };
        let contents = match found.state.kind {
            Kind::File => Contents::Mounted(key.path.clone().into()),
            Kind::Symlink => Contents::Bytes(self.tree.with(key, |name| name.read_link())?.into()),
            _ => Contents::None,
        };
        Ok(Some(Entity {
            metadata: upper::metadata_of(&found),
            contents,
        }))
    }

    /// More of a file that was taken. One that has gone meanwhile ends early.
    pub fn read(&self, key: &Key, offset: u64) -> Result<Vec<u8>> {
        let (mut piece, mut file) = match self.upper.open(key) {
            Err(error) if is_absence(&error) => return Ok(Vec::new()),
            opened => (Vec::new(), self.here(key, opened)?),
        };
        let read = file
            .seek(SeekFrom::Start(offset))
            .and_then(|_| file.take(PIECE).read_to_end(&mut piece));
        self.here(key, read).map(|_| piece)
    }
}

fn is_gone(marks: &Marks, ignored: &BTreeSet<Key>, key: &Key) -> bool {
    match marks.get(key) {
        Some(mark) => mark.is_removal(),
        None => upper::is_covered(marks, key) && !key.is_among(ignored),
    }
}
