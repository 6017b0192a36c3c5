//! Bytes for the tfhe-rs objects that only the node reads, in that library's versioned form.

use tfhe::{Unversionize, Versionize};

use crate::Error;

pub fn write(bytes: &mut Vec<u8>, object: &impl Versionize) {
    bincode::serialize_into(bytes, &object.versionize()).expect("writing to memory cannot fail");
}

/// Reads one object, and advances `bytes` past it.
pub fn read<T: Unversionize>(bytes: &mut &[u8], what: &'static str) -> Result<T, Error> {
    let versioned = bincode::deserialize_from(bytes).map_err(|e| Error::malformed(what, e))?;
    T::unversionize(versioned).map_err(|e| Error::malformed(what, e))
}
