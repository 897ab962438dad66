//! What a new process needs in order to stand where the leader once stood.

use super::descriptors::{Description, Descriptor};
use super::{Kernel, Place};
use std::rc::{Rc, Weak};
use tellin_os::{Limit, Pid, Resource};

/// The standard streams belong to each piece of work.
const FIRST_OWN_DESCRIPTOR: usize = 3;

pub struct Heritage {
    place: Place,
    limits: Vec<(Resource, Limit)>,
    /// With whether each closes on exec. They are not held open, or closing a pipe would not end its input.
    descriptors: Vec<(usize, Weak<Description>, bool)>,
    /// Those that were alive, and those that had yet to be waited for.
    children: Vec<Pid>,
}

impl Kernel {
    /// Of the leader, which must be at rest.
    pub fn heritage(&self) -> Option<Heritage> {
        let leader = self.process(self.leader).ok()?;
        let open = leader
            .descriptors
            .iter()
            .enumerate()
            .skip(FIRST_OWN_DESCRIPTOR);
        let descriptors = open.filter_map(|(fd, descriptor)| {
            let Descriptor {
                description,
                closes_on_exec,
            } = descriptor.as_ref()?;
            Some((fd, Rc::downgrade(description), *closes_on_exec))
        });
        let mut children = self.pids_where(|_, process| process.parent == self.leader);
        children.extend(leader.news.iter().map(|&(pid, _)| pid));
        Some(Heritage {
            place: leader.place(),
            limits: leader.limits.clone(),
            descriptors: descriptors.collect(),
            children,
        })
    }

    /// Makes a process with no parent or future yet.
    pub fn new_heir(&mut self, heritage: Option<&Heritage>) -> Pid {
        let pid = self.new_process();
        let (Ok(heir), Some(heritage)) = (self.process_mut(pid), heritage) else {
            return pid;
        };
        Place {
            directory: heir.directory,
            umask: heir.umask,
        } = heritage.place.clone();
        heir.limits = heritage.limits.clone();
        for &(fd, ref description, closes_on_exec) in &heritage.descriptors {
            heir.descriptors.resize(fd, None);
            heir.descriptors
                .push(description.upgrade().map(|description| Descriptor {
                    description,
                    closes_on_exec,
                }));
        }
        pid
    }

    /// Makes an heir the leader, and the parent of the earlier children. The old one goes on with its work.
    pub fn replace_leader(&mut self, heritage: &Heritage) {
        let heir = self.new_heir(Some(heritage));
        let old = std::mem::replace(&mut self.leader, heir);
        let is_earlier = |pid: Pid| heritage.children.contains(&pid);
        let living = self.pids_where(|pid, process| process.parent == old && is_earlier(pid));
        let Ok(former) = self.process_mut(old) else {
            return;
        };
        let news;
        (news, former.news) = former.news.iter().partition(|&&(pid, _)| is_earlier(pid));
        former.children -= living.len();
        // It may be waiting for one of them.
        self.wake(old);
        if let Ok(leader) = self.process_mut(heir) {
            (leader.news, leader.children) = (news, living.len());
        }
        for pid in living {
            let _ = self.process_mut(pid).map(|child| child.parent = heir);
        }
    }
}
