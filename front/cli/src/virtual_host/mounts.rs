//! Starts a machine with the real folders that the flags name.

use super::flags::{Flags, Mount, WORKSPACE};
use std::cell::LazyCell;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use tellin_drafts::{Recorded, Store};
use tellin_machine::protocol::{Answer, Bytes, Call, FileOperation};
use tellin_machine::vfs::MountMode;
use tellin_machine::{Builder, Error, HOME, Runner, VirtualHost};

/// The machine cannot work with a mount in, or over, one of these.
const OWN_FOLDERS: [&str; 4] = ["/bin", "/dev", "/usr/bin", "/var/log/tellin"];

fn bytes(path: &Path) -> Bytes {
    path.as_os_str().as_bytes().to_vec().into()
}

fn point_of(mount: &Mount) -> &Path {
    Path::new(std::ffi::OsStr::from_bytes(&mount.point))
}

fn is_free(path: &Path, flags: &Flags) -> bool {
    let mut taken = OWN_FOLDERS
        .iter()
        .map(Path::new)
        .chain(flags.mounts.iter().map(point_of));
    !Path::new(HOME).starts_with(path)
        && !taken.any(|other| other.starts_with(path) || path.starts_with(other))
}

/// Shows the mount that has no PATH at its real path too. A rehearsal starts there.
fn settle(runner: &mut impl Runner, flags: &Flags) -> Result<(), Error> {
    let mut start = PathBuf::from(WORKSPACE);
    if let Some(mount) = flags.mounts.iter().find(|mount| mount.keeps_real_path) {
        let real = mount
            .directory
            .canonicalize()
            .ok()
            .filter(|real| is_free(real, flags));
        let bind = |real: &Path| Call::Bind {
            point: mount.point.clone().into(),
            alias: bytes(real),
        };
        let bound = real.filter(|real| matches!(runner.call(bind(real)), Answer::Done));
        if flags.rehearse {
            start = bound.unwrap_or_else(|| point_of(mount).into());
        }
    }
    if let Answer::Failed(why) = runner.call(Call::Settle {
        directory: bytes(&start),
        umask: flags.umask(),
    }) {
        return Err(Error::Other(why));
    }
    // The caller's `$PWD` may lead there by way of a link.
    let is_other_name = |logical: &PathBuf| {
        !logical.starts_with(&start) && logical.canonicalize().is_ok_and(|real| real == start)
    };
    let logical = std::env::var_os("PWD")
        .map(PathBuf::from)
        .filter(|logical| flags.rehearse && is_other_name(logical));
    if let Some(logical) =
        logical.filter(|logical| logical.is_absolute() && is_free(logical, flags))
    {
        runner.call(Call::File {
            path: bytes(&logical),
            operation: FileOperation::Symlink {
                target: bytes(&start),
            },
        });
    }
    Ok(())
}

/// With a `store`, the changes to copy-on-write mounts are kept in a draft there.
pub fn start<R: Runner>(
    flags: &Flags,
    store: Option<&Store>,
    mut builder: Builder,
    build: impl FnOnce(Builder) -> Result<VirtualHost<R>, Error>,
) -> Result<VirtualHost<Recorded<R>>, String> {
    let recorder = store
        .map(|store| store.record(flags.draft.as_deref()))
        .transpose();
    let mut recorder = recorder.map_err(|error| format!("--draft {error}"))?;
    let drafts = LazyCell::new(|| Store::of_user().ok());
    for mount in &flags.mounts {
        let disk = mount.open(&flags.hidden, drafts.as_ref())?;
        match recorder.take_if(|_| mount.mode == MountMode::CopyOnWrite) {
            Some(earlier) => recorder = Some(earlier.mount(&mount.point, disk)),
            None => builder = builder.mount(&mount.point, disk, mount.mode),
        }
    }
    let build = |builder| {
        let mut host = build(builder)?;
        settle(host.runner(), flags).map(|()| host)
    };
    let started = match recorder {
        Some(recorder) => recorder
            .rehearsal(flags.rehearse)
            .umask(flags.umask())
            .open_host(builder, build),
        None => build(builder)
            .and_then(|host| host.wrap(|runner| Ok(Recorded::without_draft(runner))))
            .map_err(Into::into),
    };
    started.map_err(|error| match (&error, &flags.load) {
        (tellin_drafts::Error::Machine(Error::File { .. }), _) => format!("--mount at {error}"),
        (tellin_drafts::Error::Machine(_), Some(path)) => format!("{}: {error}", path.display()),
        _ => error.to_string(),
    })
}
