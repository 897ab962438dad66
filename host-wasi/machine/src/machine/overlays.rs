//! The caller's access to the changes on its copy-on-write mounts.

use super::Machine;
use crate::protocol::{Answer, OverlayOperation};
use tellin_vfs::Result;

impl Machine {
    pub(super) fn operate_overlay(
        &mut self,
        point: &[u8],
        operation: OverlayOperation,
    ) -> Result<Answer> {
        let mut kernel = self.kernel();
        let fs = kernel.fs_now();
        match operation {
            OverlayOperation::Take { afresh } => {
                return fs.take_touched(point, afresh).map(Answer::Touched);
            }
            OverlayOperation::Read { path, offset } => {
                return fs
                    .read_touched(point, &path, offset)
                    .map(|bytes| Answer::Bytes(bytes.into()));
            }
            OverlayOperation::Revert => return fs.revert(point).map(Answer::Paths),
            OverlayOperation::Put(batch) => batch
                .into_iter()
                .try_for_each(|touched| fs.put(point, touched)),
            OverlayOperation::PutMore { path, bytes } => fs.put_more(point, &path, &bytes),
        }?;
        Ok(Answer::Done)
    }
}
