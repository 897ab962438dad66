//! Small operations on paths.

use tellin_os::{Os, Result};

/// Makes the folders that lead to `path`.
pub fn make_parents(os: &dyn Os, path: &[u8], mode: u32) -> Result<()> {
    for end in memchr::memchr_iter(b'/', path).filter(|&end| end > 0) {
        if let Err(error) = os.mkdir(&path[..end], mode)
            && os.stat(&path[..end]).is_err()
        {
            return Err(error);
        }
    }
    Ok(())
}
