//! Finds, reads and writes objects, loose or packed.

use super::lock::{create_folders_of, replace_file};
use super::object::{Commit, Object};
use super::pack::{LARGEST_OBJECT, Pack};
use crate::prelude::*;
use crate::repository::{read_optional, resolved, with_slash};
use flate2::{Compression, read::ZlibDecoder, write::ZlibEncoder};
use std::cell::{OnceCell, RefCell};
use std::io::{Read, Write};
use std::rc::Rc;

const MOST_ALTERNATES: usize = 32;
const SHORTEST_ABBREVIATION: usize = 7;

struct Sources {
    /// The repository's own, then those that it borrows from.
    folders: Vec<Vec<u8>>,
    packs: Vec<Pack>,
    /// The commits of a shallow clone whose parents are not there.
    shallow: Set<Id>,
}

pub struct Objects {
    os: Rc<dyn Os>,
    folder: Vec<u8>,
    sources: OnceCell<Sources>,
    /// What has a name but is not stored, such as a changed file that is being compared.
    imagined: RefCell<Map<Id, Object>>,
    /// The loose objects for each first byte that has been asked for.
    loose_names: RefCell<Map<u8, Rc<Vec<Id>>>>,
}

fn loose_path(folder: &[u8], id: Id) -> Vec<u8> {
    let hex = id.hex();
    joined!(folder, hex[..2], "/", hex[2..])
}

fn parse_loose(compressed: &[u8]) -> Option<Object> {
    let mut data = Vec::new();
    ZlibDecoder::new(compressed)
        .take(LARGEST_OBJECT as u64)
        .read_to_end(&mut data)
        .ok()?;
    let (kind, size, start) = gix_object::decode::loose_header(&data).ok()?;
    data.drain(..start);
    (data.len() as u64 == size).then(|| Object {
        kind,
        data: Rc::new(data),
    })
}

impl Objects {
    pub fn new(os: &Rc<dyn Os>, folder: Vec<u8>) -> Self {
        let empty_tree = Object {
            kind: Kind::Tree,
            data: Rc::default(),
        };
        Self {
            os: os.clone(),
            folder,
            sources: OnceCell::new(),
            imagined: RefCell::new(Map::from_iter([(Id::EMPTY_TREE, empty_tree)])),
            loose_names: RefCell::default(),
        }
    }

    async fn find_sources(&self) -> Outcome<Sources> {
        let (mut folders, mut packs, mut next) = (vec![self.folder.clone()], Vec::new(), 0);
        while let Some(folder) = folders
            .get(next)
            .filter(|_| next < MOST_ALTERNATES)
            .cloned()
        {
            let alternates = read_optional(&*self.os, &joined!(folder, "info/alternates"))
                .await?
                .unwrap_or_default();
            let named = alternates
                .lines()
                .filter(|line| !matches!(line, [] | [b'#', ..]));
            folders.extend(named.map(|line| with_slash(resolved(&folder, line))));
            for entry in self
                .os
                .read_dir(&joined!(folder, "pack"))
                .unwrap_or_default()
            {
                let stem = entry
                    .name
                    .strip_suffix(b".idx")
                    .map(|stem| joined!(folder, "pack/", stem));
                if let Some(stem) =
                    stem.filter(|stem| self.os.stat(&joined!(stem, ".pack")).is_ok())
                {
                    packs.push(Pack::open(&self.os, &stem).await?);
                }
            }
            next += 1;
        }
        let shallow = read_optional(
            &*self.os,
            &joined!(
                self.folder.strip_suffix(b"objects/").unwrap_or_default(),
                "shallow"
            ),
        )
        .await?;
        let shallow = shallow
            .unwrap_or_default()
            .lines()
            .filter_map(Id::from_hex)
            .collect();
        Ok(Sources {
            folders,
            packs,
            shallow,
        })
    }

    async fn sources(&self) -> Outcome<&Sources> {
        if let Some(sources) = self.sources.get() {
            return Ok(sources);
        }
        let found = Box::pin(self.find_sources()).await?;
        Ok(self.sources.get_or_init(|| found))
    }

    /// Lets the object be read, without storing it.
    pub fn imagine(&self, kind: Kind, data: Vec<u8>) -> Outcome<Id> {
        let id = Id::of(kind, &data)?;
        self.imagine_as(id, kind, data);
        Ok(id)
    }

    /// The same, for one whose name has been worked out.
    pub fn imagine_as(&self, id: Id, kind: Kind, data: Vec<u8>) {
        let data = Rc::new(data);
        self.imagined.borrow_mut().insert(id, Object { kind, data });
    }

    async fn find_stored(&self, id: Id) -> Outcome<Option<Object>> {
        let sources = self.sources().await?;
        for pack in &sources.packs {
            if let Some(offset) = pack.offset_of(id).await? {
                return pack.read(offset).await.map(Some);
            }
        }
        for folder in &sources.folders {
            match read_optional(&*self.os, &loose_path(folder, id))
                .await?
                .as_deref()
                .map(parse_loose)
            {
                Some(None) => fatal!("loose object {id} is corrupt"),
                Some(object) => return Ok(object),
                None => {}
            }
        }
        Ok(None)
    }

    pub async fn find(&self, id: Id) -> Outcome<Option<Object>> {
        self.os.yield_now().await;
        let imagined = self.imagined.borrow().get(&id).cloned();
        match imagined {
            Some(object) => Ok(Some(object)),
            None => Box::pin(self.find_stored(id)).await,
        }
    }

    pub async fn read(&self, id: Id) -> Outcome<Object> {
        match self.find(id).await? {
            Some(object) => Ok(object),
            None => Err(self.lack_of(id)),
        }
    }

    fn lack_of(&self, id: Id) -> Failure {
        let packs = self.os.read_dir(&joined!(self.folder, "pack"));
        let is_partial = (packs.iter().flatten()).any(|entry| entry.name.ends_with(b".promisor"));
        if is_partial {
            Failure::Unsupported(format!("fetching {id}, which this partial clone lacks,"))
        } else {
            Failure::Fatal(format!("bad object {id}"))
        }
    }

    pub async fn read_as(&self, kind: Kind, id: Id) -> Outcome<Rc<Vec<u8>>> {
        let object = self.read(id).await?;
        if object.kind != kind {
            fatal!("object {id} is a {}, not a {kind}", object.kind);
        }
        Ok(object.data)
    }

    pub async fn blob(&self, id: Id) -> Outcome<Rc<Vec<u8>>> {
        self.read_as(Kind::Blob, id).await
    }

    pub async fn commit(&self, id: Id) -> Outcome<Commit> {
        let Some(mut commit) = Commit::parse(id, &self.read_as(Kind::Commit, id).await?) else {
            fatal!("commit {id} is corrupt")
        };
        if self.is_shallow_end(id).await? {
            commit.parents.clear();
        }
        Ok(commit)
    }

    pub async fn is_shallow_end(&self, id: Id) -> Outcome<bool> {
        Ok(self.sources().await?.shallow.contains(&id))
    }

    pub async fn is_stored(&self, id: Id) -> Outcome<bool> {
        let sources = self.sources().await?;
        for pack in &sources.packs {
            if pack.offset_of(id).await?.is_some() {
                return Ok(true);
            }
        }
        Ok(sources
            .folders
            .iter()
            .any(|folder| self.os.stat(&loose_path(folder, id)).is_ok()))
    }

    /// Fails unless the object can be read.
    pub async fn require(&self, id: Id) -> Outcome {
        let is_imagined = self.imagined.borrow().contains_key(&id);
        if !is_imagined && !self.is_stored(id).await? {
            return Err(self.lack_of(id));
        }
        Ok(())
    }

    pub async fn write(&self, kind: Kind, data: &[u8]) -> Outcome<Id> {
        let id = Id::of(kind, data)?;
        if self.is_stored(id).await? {
            return Ok(id);
        }
        let mut deflater = ZlibEncoder::new(Vec::new(), Compression::fast());
        let header = gix_object::encode::loose_header(kind, data.len() as u64);
        for piece in [&header[..]].into_iter().chain(data.chunks(1 << 16)) {
            deflater.write_all(piece).map_err(|_| Errno::NoMemory)?;
            self.os.yield_now().await;
        }
        let path = loose_path(&self.folder, id);
        create_folders_of(&*self.os, &path)?;
        replace_file(
            &*self.os,
            &path,
            0o444,
            &deflater.finish().map_err(|_| Errno::NoMemory)?,
        )
        .await?;
        self.loose_names.borrow_mut().remove(&id.0.first_byte());
        Ok(id)
    }

    /// Stores an object that may only have been imagined.
    pub async fn store(&self, id: Id) -> Outcome {
        let imagined = self.imagined.borrow().get(&id).cloned();
        if let Some(object) = imagined {
            self.write(object.kind, &object.data).await?;
            if id != Id::EMPTY_TREE {
                self.imagined.borrow_mut().remove(&id);
            }
        }
        Ok(())
    }

    fn loose_starting_with(&self, sources: &Sources, byte: u8) -> Rc<Vec<Id>> {
        let list = || {
            let start = format!("{byte:02x}");
            let entries = sources.folders.iter().flat_map(|folder| {
                self.os
                    .read_dir(&joined!(folder, start))
                    .unwrap_or_default()
            });
            Rc::new(
                entries
                    .filter_map(|entry| Id::from_hex(&joined!(start, entry.name)))
                    .collect(),
            )
        };
        self.loose_names
            .borrow_mut()
            .entry(byte)
            .or_insert_with(list)
            .clone()
    }

    /// The stored objects whose names start with these digits, of which there are at least two.
    pub async fn starting_with(&self, digits: &str) -> Outcome<Vec<Id>> {
        let Some(lowest) = Id::from_hex(format!("{digits:0<40}").as_bytes()) else {
            return Ok(Vec::new());
        };
        let (sources, fits) = (self.sources().await?, |id: &Id| {
            id.hex().starts_with(digits)
        });
        let mut found: Vec<Id> = self
            .loose_starting_with(sources, lowest.0.first_byte())
            .iter()
            .copied()
            .filter(fits)
            .collect();
        for pack in &sources.packs {
            let mut position = pack.seek(lowest).await?;
            while let Some(id) = pack.id_at(position).await?.filter(fits) {
                found.extend((!found.contains(&id)).then_some(id));
                position += 1;
            }
        }
        Ok(found)
    }
}

impl Repository {
    /// The start of `id` that names nothing else.
    pub async fn abbreviate(&self, id: Id) -> Outcome<String> {
        self.abbreviate_to(id, None).await
    }

    pub async fn abbreviate_to(&self, id: Id, least: Option<usize>) -> Outcome<String> {
        let mut hex = id.hex();
        if !self.is_present() {
            return Ok(hex[..least.unwrap_or(SHORTEST_ABBREVIATION).clamp(4, 40)].into());
        }
        // Two of so many names are likely to share half as many digits as their count has bits.
        let packed: u64 = self
            .objects
            .sources()
            .await?
            .packs
            .iter()
            .map(Pack::count)
            .sum();
        let usual = (packed.max(1).ilog2() as usize + 1)
            .div_ceil(2)
            .max(SHORTEST_ABBREVIATION);
        let configured = self
            .config
            .text("core.abbrev")
            .and_then(|value| number(value).or((value == b"no").then_some(40)));
        let mut length = least.or(configured).unwrap_or(usual).clamp(4, 40);
        for other in self.objects.starting_with(&hex[..length]).await? {
            let shared = other
                .hex()
                .bytes()
                .zip(hex.bytes())
                .take_while(|(a, b)| a == b)
                .count();
            length = if other == id {
                length
            } else {
                length.max(shared + 1)
            };
        }
        hex.truncate(length);
        Ok(hex)
    }
}
