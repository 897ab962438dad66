//! Finds all of a directory's hidden files at once, for a wall that has to cover them before anything looks.

use super::{Disk, hidden, relative};
use crate::{Backend, Entry, Error, Kind, join};
use std::path::{Path, PathBuf};

/// What is in these was installed or built, and is too much to open file by file. Names count there as anywhere.
const GENERATED_FOLDERS: [&[u8]; 4] =
    [b".git", b"dist-packages", b"node_modules", b"site-packages"];
const GENERATED_SIGNS: [&[u8]; 2] = [b"CACHEDIR.TAG", b"pyvenv.cfg"];

struct Census<'a> {
    disk: &'a Disk,
    on_folder: &'a mut dyn FnMut(&[u8]),
    hidden: Vec<Vec<u8>>,
}

#[derive(Clone)]
struct Surroundings {
    work_tree: Option<PathBuf>,
    is_generated: bool,
    /// Whether to look for other names of hidden files.
    seeks_links: bool,
}

impl Disk {
    /// The hidden paths from `path` down, where a folder stands for all that is in it. On a writable disk, sockets count
    /// too. `on_folder` hears of each folder before it is read.
    pub fn find_hidden(&self, path: &[u8], on_folder: &mut dyn FnMut(&[u8])) -> Vec<Vec<u8>> {
        match self.metadata(path).map(|found| found.kind) {
            Ok(Kind::Directory) => {}
            Ok(Kind::Socket) if self.writable => return vec![path.into()],
            Ok(_) if self.check_name(path) == Err(Error::Hidden) => return vec![path.into()],
            _ => return Vec::new(),
        }
        let real = self.directory.join(relative(path));
        let work_tree = super::work_tree(&real).map(Path::to_path_buf);
        work_tree
            .iter()
            .for_each(|top| _ = self.repositories.refresh(top));
        let mut around = Surroundings {
            work_tree,
            is_generated: path
                .split(|&byte| byte == b'/')
                .any(|name| GENERATED_FOLDERS.contains(&name)),
            seeks_links: false,
        };
        let hidden = Vec::new();
        let mut census = Census {
            disk: self,
            on_folder,
            hidden,
        };
        census.read(path, around.clone());
        let is_linked = |path: &Vec<u8>| {
            self.metadata(path)
                .is_ok_and(|found| found.kind == Kind::File && found.links > 1)
        };
        if census
            .hidden
            .iter()
            .flat_map(|path| self.walk(path).chain([path.clone()]))
            .any(|path| is_linked(&path))
        {
            around.seeks_links = true;
            census.hidden.clear();
            census.read(path, around);
        }
        census.hidden
    }
}

impl Census<'_> {
    /// Returns whether the folder is hidden whole.
    fn read(&mut self, folder: &[u8], mut around: Surroundings) -> bool {
        (self.on_folder)(folder);
        let (disk, start) = (self.disk, self.hidden.len());
        let listed = disk.read_dir(folder).and_then(|entries| {
            let first = entries
                .first()
                .map(|entry| disk.metadata(&join(folder, &entry.name)));
            match first {
                Some(Err(Error::PermissionDenied)) => Err(Error::PermissionDenied),
                _ => Ok(entries),
            }
        });
        // Its owner could change its mode from inside, and find what nobody has looked at.
        if matches!(listed, Err(Error::PermissionDenied)) && !folder.is_empty() {
            self.hidden.push(folder.into());
            return true;
        }
        let entries = listed.unwrap_or_default();
        let has = |name: &[u8]| entries.iter().any(|entry| entry.name == name);
        let real = disk.directory.join(relative(folder));
        if has(b".git") {
            disk.repositories.refresh(&real);
            around.work_tree = Some(real.clone());
        }
        around.is_generated |= !folder.is_empty() && GENERATED_SIGNS.into_iter().any(has);
        let from_top = around
            .work_tree
            .as_deref()
            .and_then(|top| Some((top, real.strip_prefix(top).ok()?)));
        let index = from_top.and_then(|(top, _)| disk.repositories.index(top));
        let inside = from_top
            .map(|(_, inside)| PathBuf::from_iter(inside))
            .unwrap_or_default();
        let mut is_all_hidden = true;
        for Entry { name, kind } in &entries {
            let path = join(folder, name);
            if *kind == Kind::Directory {
                let is_generated = around.is_generated || GENERATED_FOLDERS.contains(&&name[..]);
                is_all_hidden &= self.read(
                    &path,
                    Surroundings {
                        is_generated,
                        ..around.clone()
                    },
                );
                continue;
            }
            let is_tracked = || {
                let tracked_as = join(inside.as_os_str().as_encoded_bytes(), name);
                index
                    .as_ref()
                    .is_some_and(|index| index.contains(&tracked_as))
            };
            let is_suspect = around.seeks_links
                || disk.hidden.decides(&path, false).unwrap_or_else(|| {
                    hidden::has_credential_name(&path, false)
                        || (!around.is_generated
                            && !is_tracked()
                            && disk.starts_as_key(&path, *kind))
                });
            if (*kind == Kind::Socket && disk.writable)
                || (is_suspect && disk.check_name(&path) == Err(Error::Hidden))
            {
                self.hidden.push(path);
            } else {
                is_all_hidden = false;
            }
        }
        let is_whole =
            is_all_hidden && !folder.is_empty() && disk.check_name(folder) == Err(Error::Hidden);
        if is_whole {
            self.hidden.splice(start.., [folder.to_vec()]);
        }
        is_whole
    }
}

impl Disk {
    fn starts_as_key(&self, path: &[u8], kind: Kind) -> bool {
        kind == Kind::File
            && self
                .metadata(path)
                .is_ok_and(|found| self.holds_key(path, &found, None))
    }
}
