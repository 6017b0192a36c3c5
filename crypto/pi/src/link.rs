//! The byte stream between the cloud and the target.

use std::io::{Read, Result, Write};

use bytemuck::Pod;

/// A private, authenticated stream. It may hold writes back until it is flushed.
pub trait Link: Read + Write + Send {}

impl<T: Read + Write + Send> Link for T {}

// Values travel as they lie in memory.
const _: () = assert!(cfg!(target_endian = "little"));

impl dyn Link + '_ {
    pub(crate) fn put<T: Pod>(&mut self, values: &[T]) -> Result<()> {
        self.write_all(bytemuck::cast_slice(values))
    }

    /// The reader always knows the count, so the other side cannot make it allocate.
    pub(crate) fn get<T: Pod>(&mut self, count: usize) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); count];
        self.flush()?;
        self.read_exact(bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }
}
