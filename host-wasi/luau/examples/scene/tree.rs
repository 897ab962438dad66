//! A scene as a filesystem: each object is a directory, and each of its properties a file.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard};
use vfs::error::VfsErrorKind::{FileNotFound, NotSupported};
use vfs::{FileSystem, SeekAndRead, SeekAndWrite, VfsFileType, VfsMetadata, VfsResult};

pub type Object = BTreeMap<String, String>;

#[derive(Clone, Debug, Default)]
pub struct Scene(Arc<Mutex<BTreeMap<String, Object>>>);

fn names(path: &str) -> Vec<&str> {
    path.split('/').skip(1).collect()
}

impl Scene {
    pub fn objects(&self) -> MutexGuard<'_, BTreeMap<String, Object>> {
        self.0.lock().unwrap()
    }

    pub fn add(&self, name: &str, team: &str, health: u32) {
        let properties = [
            ("team".into(), team.into()),
            ("health".into(), health.to_string()),
        ];
        self.objects().insert(name.into(), properties.into());
    }

    fn text(&self, path: &str) -> VfsResult<String> {
        let [object, property] = names(path)[..] else {
            return Err(FileNotFound.into());
        };
        Ok(format!(
            "{}\n",
            self.objects()
                .get(object)
                .and_then(|object| object.get(property))
                .ok_or(FileNotFound)?
        ))
    }
}

impl FileSystem for Scene {
    fn read_dir(&self, path: &str) -> VfsResult<Box<dyn Iterator<Item = String> + Send>> {
        let entries: Vec<String> = match names(path)[..] {
            [] => self.objects().keys().cloned().collect(),
            [object] => self
                .objects()
                .get(object)
                .ok_or(FileNotFound)?
                .keys()
                .cloned()
                .collect(),
            _ => return Err(FileNotFound.into()),
        };
        Ok(Box::new(entries.into_iter()))
    }

    fn metadata(&self, path: &str) -> VfsResult<VfsMetadata> {
        let (file_type, len) = match self.read_dir(path) {
            Ok(_) => (VfsFileType::Directory, 0),
            Err(_) => (VfsFileType::File, self.text(path)?.len() as u64),
        };
        Ok(VfsMetadata {
            file_type,
            len,
            created: None,
            modified: None,
            accessed: None,
        })
    }

    fn exists(&self, path: &str) -> VfsResult<bool> {
        Ok(self.metadata(path).is_ok())
    }

    fn open_file(&self, path: &str) -> VfsResult<Box<dyn SeekAndRead + Send>> {
        Ok(Box::new(Cursor::new(self.text(path)?)))
    }

    fn create_file(&self, path: &str) -> VfsResult<Box<dyn SeekAndWrite + Send>> {
        let [object, property] = names(path)[..] else {
            return Err(NotSupported.into());
        };
        Ok(Box::new(Setter {
            scene: self.clone(),
            object: object.into(),
            property: property.into(),
            text: Vec::new(),
        }))
    }

    fn remove_file(&self, path: &str) -> VfsResult<()> {
        let [object, property] = names(path)[..] else {
            return Err(FileNotFound.into());
        };
        self.objects()
            .get_mut(object)
            .and_then(|object| object.remove(property))
            .ok_or(FileNotFound)?;
        Ok(())
    }

    fn append_file(&self, _: &str) -> VfsResult<Box<dyn SeekAndWrite + Send>> {
        Err(NotSupported.into())
    }

    fn create_dir(&self, _: &str) -> VfsResult<()> {
        Err(NotSupported.into())
    }

    fn remove_dir(&self, _: &str) -> VfsResult<()> {
        Err(NotSupported.into())
    }
}

/// Sets the property when it is flushed.
struct Setter {
    scene: Scene,
    object: String,
    property: String,
    text: Vec<u8>,
}

impl Write for Setter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.text.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let value = String::from_utf8_lossy(&self.text).trim_end().to_owned();
        self.scene
            .objects()
            .get_mut(&self.object)
            .ok_or(io::ErrorKind::NotFound)?
            .insert(self.property.clone(), value);
        Ok(())
    }
}

impl Seek for Setter {
    fn seek(&mut self, _: SeekFrom) -> io::Result<u64> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
