//! What the gate gives up, for itself and for all that it starts.

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreatedAttr, Scope,
};
use rustix::thread::{self, CapabilitySet, CapabilitySets};
use std::error::Error;

/// Root goes on being able to work on files that other users own, as far as they are shown and writable.
pub fn of_programs() -> CapabilitySet {
    if rustix::process::geteuid().is_root() {
        CapabilitySet::CHOWN | CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER
    } else {
        CapabilitySet::empty()
    }
}

pub fn drop_capabilities() -> rustix::io::Result<()> {
    let kept = of_programs();
    thread::set_no_new_privs(true)?;
    for capability in (0..u64::BITS).map(|bit| CapabilitySet::from_bits_retain(1 << bit)) {
        match kept.contains(capability)
            || thread::capability_is_in_bounding_set(capability).is_err()
        {
            true => {}
            false => thread::remove_capability_from_bounding_set(capability)?,
        }
    }
    let (effective, permitted, inheritable) = (kept, kept, CapabilitySet::empty());
    thread::set_capabilities(
        None,
        CapabilitySets {
            effective,
            permitted,
            inheritable,
        },
    )
}

/// A second wall, where the kernel has one: no file but those under the root, however a descriptor of it was come by,
/// and no signal to a process that the gate did not start.
pub fn enter_landlock() -> Result<(), Box<dyn Error>> {
    // Its first version forbids every move of a file to another folder.
    let Ok(rules) = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::Refer)
    else {
        return Ok(());
    };
    let all = AccessFs::from_all(ABI::V6);
    rules
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(all)?
        .scope(Scope::from_all(ABI::V6))?
        .create()?
        .add_rule(PathBeneath::new(PathFd::new("/")?, all))?
        .restrict_self()?;
    Ok(())
}
