//! Why a wall could not be raised, and what to do about it.

use crate::link::Verdict;
use rustix::io::Errno;
use std::fmt::Display;
use std::io;

/// The first to count processes for each user namespace. All else that is needed came before.
const OLDEST_KERNEL: [u32; 2] = [5, 14];

const APPARMOR: &str = "AppArmor forbids user namespaces to programs that have no profile. Install the profile \
    tellin.apparmor, which comes with tellin, as /etc/apparmor.d/tellin, and run `apparmor_parser -r` on it as root";

pub fn cause(error: impl Into<io::Error>) -> String {
    let error = error.into();
    match error.raw_os_error() {
        Some(_) => tellin_native_os::from_io(error).to_string(),
        None => error.to_string(),
    }
}

pub trait Context<T> {
    /// `attempt` follows "cannot".
    fn cannot(self, attempt: impl Display) -> Verdict<T>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn cannot(self, attempt: impl Display) -> Verdict<T> {
        self.map_err(|error| format!("cannot {attempt}: {}", cause(error)))
    }
}

pub fn check_kernel() -> Verdict {
    check_release(&rustix::system::uname().release().to_string_lossy())
}

fn check_release(release: &str) -> Verdict {
    let numbers = release.split(|character: char| !character.is_ascii_digit());
    let [major, minor] = OLDEST_KERNEL;
    if numbers
        .map_while(|text| text.parse::<u32>().ok())
        .lt(OLDEST_KERNEL)
    {
        return Err(format!(
            "it needs Linux {major}.{minor} or later, and this is {release}"
        ));
    }
    Ok(())
}

/// For a failure to make the namespaces, or to use the rights that come with them.
pub fn about_namespaces(error: impl Into<io::Error>) -> String {
    let setting = |name: &str| std::fs::read_to_string(format!("/proc/sys/{name}")).ok();
    explain_namespaces(error.into(), setting)
}

fn explain_namespaces(error: io::Error, setting: impl Fn(&str) -> Option<String>) -> String {
    let is = |name, value| setting(name).is_some_and(|found| found.trim() == value);
    let advice = match Errno::from_io_error(&error) {
        Some(Errno::NOSPC) => {
            "The system allows no more of them. Raise user.max_user_namespaces, or its like, with sysctl"
        }
        Some(Errno::INVAL) => "This kernel was built without them",
        _ if is("kernel/unprivileged_userns_clone", "0") => {
            "They are switched off. Run `sysctl kernel.unprivileged_userns_clone=1` as root"
        }
        _ if is("kernel/apparmor_restrict_unprivileged_userns", "1") => APPARMOR,
        _ => {
            "A container, a chroot or another wall around tellin forbids them. Run tellin outside it, or have it \
             allow user namespaces"
        }
    };
    format!("cannot use namespaces: {}. {advice}", cause(error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advice_fits_the_setting_that_is_in_the_way() {
        for (error, name, value, advice) in [
            (
                Errno::PERM,
                "apparmor_restrict_unprivileged_userns",
                "1\n",
                "tellin.apparmor",
            ),
            (
                Errno::PERM,
                "apparmor_restrict_unprivileged_userns",
                "0\n",
                "A container",
            ),
            (
                Errno::PERM,
                "unprivileged_userns_clone",
                "0\n",
                "unprivileged_userns_clone=1",
            ),
            (
                Errno::NOSPC,
                "unprivileged_userns_clone",
                "1\n",
                "max_user_namespaces",
            ),
        ] {
            let setting = |wanted: &str| wanted.ends_with(name).then(|| value.into());
            let said = explain_namespaces(error.into(), setting);
            assert!(said.contains(advice), "{said}");
        }
    }

    #[test]
    fn an_old_kernel_is_refused() {
        let releases = ["4.19.0-1", "5.4.0", "5.14.0-427.el9", "6.1.0", "10.0"];
        let accepted = releases.map(|release| check_release(release).is_ok());
        assert_eq!(accepted, [false, false, true, true, true]);
    }
}
