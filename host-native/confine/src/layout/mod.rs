//! The list from which the root is built. What is not on it is not there.

mod credentials;
mod environment;
mod git;
mod toolchains;

use crate::link::Verdict;
use crate::plan::{Access, Mount, Plan};
use crate::refusal::Context;
use rustix::fs::{AtFlags, FileType};
use std::ffi::{CString, OsStr};
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Where the running program is to be found inside.
pub const PROGRAM: &str = "/.tellin/tellin";

const SYSTEM: [&str; 11] = [
    "/bin",
    "/etc",
    "/gnu/store",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
    "/opt",
    "/sbin",
    "/usr",
];
/// The wall makes these itself.
const RESERVED: [&str; 3] = ["/.tellin", "/dev", "/proc"];
/// For a user who has none.
const SPARE_HOME: &str = "/home/user";

/// A name in a folder, and its contents. Without any, the name is absent though the disk has it.
pub type Substitute = (PathBuf, Option<Vec<u8>>);

/// Where what is written goes. A folder on the disk takes longer to make and to remove than a mount does.
#[derive(Clone, Copy)]
pub enum Medium {
    Disk,
    Memory,
}

pub enum Source {
    /// Writable, and with nothing in it but these.
    Empty {
        medium: Medium,
        mode: u32,
        files: Vec<Substitute>,
    },
    Link(PathBuf),
    ReadOnly(PathBuf),
    File(PathBuf),
    /// Copy-on-write, where the writes end with the wall.
    Toolchain {
        real: PathBuf,
        medium: Medium,
        files: Vec<Substitute>,
    },
    /// The mount of the plan that has this number.
    Planned(usize),
}

pub struct Item {
    pub point: PathBuf,
    pub source: Source,
    /// If it cannot be shown, the wall goes up without it.
    pub is_optional: bool,
}

pub struct Layout {
    pub plan: Plan,
    /// Each comes after those that it lies in.
    pub items: Vec<Item>,
    /// Paths inside.
    pub hidden: Vec<PathBuf>,
    pub env: Vec<CString>,
    pub program: PathBuf,
    home: PathBuf,
}

impl Item {
    fn needed(point: impl Into<PathBuf>, source: Source) -> Self {
        Self {
            point: point.into(),
            source,
            is_optional: false,
        }
    }

    fn empty(point: impl Into<PathBuf>, medium: Medium, mode: u32) -> Self {
        let files = Vec::new();
        Self::needed(
            point,
            Source::Empty {
                medium,
                mode,
                files,
            },
        )
    }
}

fn is_in_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}

fn is_reserved(path: &Path) -> bool {
    path.parent().is_none() || RESERVED.iter().any(|folder| path.starts_with(folder))
}

/// Absolute, and with no `..` that would make it another path inside.
fn is_plain(path: &Path) -> bool {
    path.is_absolute()
        && !path
            .components()
            .any(|part| part == std::path::Component::ParentDir)
}

fn system_item(path: &str) -> Option<Item> {
    let source = match fs::read_link(path) {
        Ok(target) => Source::Link(target),
        Err(_) if Path::new(path).is_dir() => Source::ReadOnly(path.into()),
        Err(_) => return None,
    };
    Some(Item::needed(path, source))
}

fn check(
    Mount {
        real,
        point,
        access,
    }: &Mount,
) -> Verdict {
    if is_reserved(point) || !is_plain(point) {
        return Err(format!("nothing can be mounted at {}", point.display()));
    }
    let found = fs::metadata(real).cannot(format_args!("mount {}", real.display()))?;
    let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
    let is_own = user.is_root() || (found.uid(), found.gid()) == (user.as_raw(), group.as_raw());
    let is_for_everyone = found.mode() & libc::S_ISVTX != 0;
    if matches!(access, Access::CopyOnWrite(_))
        && !is_own
        && !is_for_everyone
        && rustix::fs::access(real, rustix::fs::Access::WRITE_OK).is_ok()
    {
        return Err(format!(
            "{} belongs to another user or group, and the kernel would copy none of its files on writing. Start tellin \
             under that group with `sg`, or mount the folder with :ro or :rw",
            real.display()
        ));
    }
    Ok(())
}

/// The caller's empty folders go on covering their real selves.
fn replaces(mount: &Mount, item: &Item, plan: &Plan) -> bool {
    let covers_itself = mount.point == mount.real
        && item.point != mount.point
        && plan.empty_folders.contains(&item.point);
    item.point.starts_with(&mount.point) && !covers_itself
}

impl Layout {
    pub fn of(plan: Plan) -> Verdict<Self> {
        plan.mounts.iter().try_for_each(check)?;
        let own_home = std::env::home_dir().map(|home| PathBuf::from_iter(&home));
        let home = own_home
            .filter(|home| is_plain(home) && !is_reserved(home))
            .filter(|home| !is_in_system(home) || home.components().count() > 2 && home.is_dir())
            .unwrap_or_else(|| SPARE_HOME.into());

        let mut items: Vec<Item> = SYSTEM.into_iter().filter_map(system_item).collect();
        items.push(Item::empty("/tmp", Medium::Memory, 0o1777));
        items.push(Item::empty("/var/tmp", Medium::Disk, 0o1777));
        items.push(Item::empty("/run", Medium::Memory, 0o755));
        items.push(Item::needed("/var/run", Source::Link("/run".into())));
        let (medium, mode, files) = (Medium::Disk, 0o700, git::settings(&plan.start));
        items.push(Item::needed(
            &home,
            Source::Empty {
                medium,
                mode,
                files,
            },
        ));
        let empty = plan.empty_folders.iter().filter(|point| is_plain(point));
        items.extend(empty.map(|point| Item {
            is_optional: true,
            ..Item::empty(point, Medium::Disk, 0o700)
        }));
        items.extend(
            plan.files
                .iter()
                .map(|real| Item::needed(real, Source::File(real.clone()))),
        );
        items.extend(toolchains::find(&home, &plan));
        items.extend(plan.mounts.iter().filter_map(git::repository_of));
        items.retain(|item| !plan.mounts.iter().any(|mount| replaces(mount, item, &plan)));
        let planned = plan.mounts.iter().enumerate();
        items.extend(
            planned.map(|(number, mount)| Item::needed(&mount.point, Source::Planned(number))),
        );
        items.sort_by(|first, second| first.point.cmp(&second.point));

        Ok(Self {
            hidden: hidden_paths(&plan, &items),
            env: environment::of(&plan, &home)?,
            program: std::env::current_exe().cannot("find its own program")?,
            plan,
            items,
            home,
        })
    }

    pub fn other_names(&self, path: &Path) -> Vec<PathBuf> {
        other_names(path, &self.items, &self.plan.mounts)
    }

    pub fn left_in_home(&self, open: impl Fn(&Path) -> io::Result<File>) -> Vec<PathBuf> {
        const CACHES: [&str; 3] = [".cache", ".local/state", ".npm"];
        const MOST_LOOKED_AT: usize = 10_000;
        let (mut left, mut waiting, mut room) = (Vec::new(), Vec::new(), MOST_LOOKED_AT);
        let mut given: &[Substitute] = &[];
        if let Some(Source::Empty { files, .. }) = self.source_at(&self.home) {
            given = files;
            waiting.push(self.home.clone());
        }
        while let Some(path) = waiting.pop() {
            let Ok(folder) = open(&path) else {
                left.push(path);
                continue;
            };
            for entry in rustix::fs::Dir::read_from(&folder)
                .into_iter()
                .flatten()
                .flatten()
            {
                let name = OsStr::from_bytes(entry.file_name().to_bytes());
                let inner = path.join(name);
                let is_cache = CACHES.iter().any(|cache| inner == self.home.join(cache));
                if name == "." || name == ".." || is_cache || self.source_at(&inner).is_some() {
                    continue;
                }
                let found = rustix::fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW);
                let is_as_given = |size| {
                    given.iter().any(|(name, contents)| {
                        self.home.join(name) == inner
                            && contents.as_ref().map(Vec::len) == Some(size)
                    })
                };
                match found {
                    _ if room == 0 => return [left, vec![inner]].concat(),
                    Ok(found) if FileType::from_raw_mode(found.st_mode).is_dir() => {
                        waiting.push(inner)
                    }
                    Ok(found) if is_as_given(found.st_size as usize) => {}
                    _ => left.push(inner),
                }
                room -= 1;
            }
        }
        left
    }

    fn source_at(&self, point: &Path) -> Option<&Source> {
        let last = self.items.iter().rfind(|item| item.point == point);
        last.map(|item| &item.source)
    }
}

/// The names under which `items` show a path of the real disk.
fn places_of<'a>(
    path: &'a Path,
    items: &'a [Item],
    mounts: &'a [Mount],
) -> impl Iterator<Item = PathBuf> {
    items.iter().filter_map(move |item| {
        let real = match &item.source {
            Source::ReadOnly(real) | Source::File(real) | Source::Toolchain { real, .. } => real,
            Source::Planned(number) => &mounts[*number].real,
            Source::Empty { .. } | Source::Link(_) => return None,
        };
        Some(item.point.join(path.strip_prefix(real).ok()?))
    })
}

/// Each secret, under every name that it would have inside.
fn hidden_paths(plan: &Plan, items: &[Item]) -> Vec<PathBuf> {
    let of_the_system = credentials::of_the_system();
    let secrets = plan
        .secrets
        .iter()
        .chain([&plan.scratch])
        .chain(&of_the_system);
    secrets
        .flat_map(|secret| places_of(secret, items, &plan.mounts))
        .collect()
}

/// A project that lies in a folder of the system shows there too. Gives those names of a path in a mount.
fn other_names(path: &Path, items: &[Item], mounts: &[Mount]) -> Vec<PathBuf> {
    let mount_of = |path: &Path| {
        let around = mounts.iter().filter(|mount| path.starts_with(&mount.point));
        around.max_by_key(|mount| &mount.point)
    };
    let real = mount_of(path)
        .and_then(|mount| Some(mount.real.join(path.strip_prefix(&mount.point).ok()?)));
    let places = real.iter().flat_map(|real| places_of(real, items, mounts));
    places.filter(|place| mount_of(place).is_none()).collect()
}
