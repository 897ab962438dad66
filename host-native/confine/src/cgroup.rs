//! Limits that take a control group: memory, and the processes of root, whom no resource limit binds.

use crate::link::Verdict;
use crate::plan::Limits;
use crate::refusal::cause;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

const TOP: &str = "/sys/fs/cgroup";
const PREFIX: &str = "tellin-";

/// They are removed when this is dropped, by which time they must be empty.
#[derive(Default)]
pub struct Groups(Vec<PathBuf>);

/// The groups under which this process might make one with `controller`.
fn parents(controller: &str) -> io::Result<Vec<PathBuf>> {
    let text = fs::read_to_string("/proc/self/cgroup")?;
    let own = |wanted: &str| {
        text.lines().find_map(|line| {
            let (names, path) = line.split_once(':')?.1.split_once(":/")?;
            names.split(',').any(|name| name == wanted).then_some(path)
        })
    };
    if let Some(path) = own(controller) {
        return Ok(vec![Path::new(TOP).join(controller).join(path)]);
    }
    // In version 2, a group that has processes cannot give controllers to its children.
    let path = Path::new(own("").ok_or(ErrorKind::Unsupported)?);
    Ok(Vec::from_iter(
        path.ancestors()
            .take(2)
            .map(|path| Path::new(TOP).join(path)),
    ))
}

/// Removes the groups of those who were killed before they could. One that has a process cannot be removed.
fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if let Some(owner) = entry.file_name().to_string_lossy().strip_prefix(PREFIX)
            && owner.parse::<u32>().is_ok()
            && !Path::new("/proc").join(owner).exists()
        {
            let _ = fs::remove_dir(entry.path());
        }
    }
}

fn set(group: &Path, name: &str, value: u64) -> io::Result<()> {
    let mut file = fs::File::options().write(true).open(group.join(name))?;
    io::Write::write_all(&mut file, value.to_string().as_bytes())
}

fn limit_memory(group: &Path, bytes: u64) -> io::Result<()> {
    let (memory, swap, swap_bytes) = match group.join("memory.max").exists() {
        true => ("memory.max", "memory.swap.max", 0),
        false => (
            "memory.limit_in_bytes",
            "memory.memsw.limit_in_bytes",
            bytes,
        ),
    };
    set(group, memory, bytes)?;
    match set(group, swap, swap_bytes) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

impl Groups {
    /// Puts the gate, and so all that it starts from now on, under `limits`.
    pub fn limit(&mut self, gate: i32, limits: Limits) -> Verdict {
        let refuse = |flag: &str, error| {
            format!(
                "{flag} needs a control group, and none could be set up: {}. Where there is systemd, start tellin \
                 with `systemd-run --user --scope`",
                cause(error)
            )
        };
        if let Some(bytes) = limits.memory {
            self.add("memory", gate, |group| limit_memory(group, bytes))
                .map_err(|error| refuse("--max-memory", error))?;
        }
        if let Some(count) = limits
            .processes
            .filter(|_| rustix::process::getuid().is_root())
        {
            const HIGHEST: u64 = 4 << 20;
            let with_gate = count.saturating_add(1).min(HIGHEST);
            self.add("pids", gate, |group| set(group, "pids.max", with_gate))
                .map_err(|error| refuse("for root, --max-processes", error))?;
        }
        Ok(())
    }

    fn add(
        &mut self,
        controller: &str,
        gate: i32,
        configure: impl Fn(&Path) -> io::Result<()>,
    ) -> io::Result<()> {
        let name = format!("{PREFIX}{}", std::process::id());
        // In version 2 the gate is in one group for all controllers, and must not leave one that limits it.
        if let Some(shared) = self
            .0
            .iter()
            .find(|group| group.join("cgroup.controllers").exists())
        {
            return configure(shared);
        }
        let mut outcome = Err(ErrorKind::Unsupported.into());
        for parent in parents(controller)? {
            sweep(&parent);
            let group = parent.join(&name);
            outcome = fs::create_dir(&group).and_then(|()| {
                configure(&group)
                    .and_then(|()| set(&group, "cgroup.procs", gate.cast_unsigned().into()))
                    .inspect_err(|_| _ = fs::remove_dir(&group))
            });
            if outcome.is_ok() {
                self.0.push(group);
                break;
            }
        }
        outcome
    }
}

impl Drop for Groups {
    fn drop(&mut self) {
        self.0.iter().for_each(|group| _ = fs::remove_dir(group));
    }
}
