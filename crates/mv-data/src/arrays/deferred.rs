//! A writer that keeps its first error for later.
//!
//! A `ZipWriter` that meets an error prints to stderr when dropped, which a library must not do. So it never meets one.

use std::io::{self, Seek, SeekFrom, Write};

/// Passes everything on until something fails, and from then on only keeps count. Starts on an empty file.
pub(super) struct DeferredErrors<W> {
    writer: io::Result<W>,
    position: u64,
    length: u64,
}

impl<W> DeferredErrors<W> {
    pub fn new(writer: W) -> Self {
        Self { writer: Ok(writer), position: 0, length: 0 }
    }

    /// The first error, if there was one.
    pub fn finish(self) -> io::Result<()> {
        self.writer.map(drop)
    }

    fn attempt<T>(&mut self, operation: impl FnOnce(&mut W) -> io::Result<T>) {
        if let Ok(writer) = &mut self.writer
            && let Err(cause) = operation(writer)
        {
            self.writer = Err(cause);
        }
    }
}

impl<W: Write> Write for DeferredErrors<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|writer| writer.write_all(bytes));
        self.position += bytes.len() as u64;
        self.length = self.length.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(W::flush);
        Ok(())
    }
}

impl<W: Seek> Seek for DeferredErrors<W> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.attempt(|writer| writer.seek(target));
        self.position = match target {
            SeekFrom::Start(position) => position,
            SeekFrom::End(step) => self.length.saturating_add_signed(step),
            SeekFrom::Current(step) => self.position.saturating_add_signed(step),
        };
        Ok(self.position)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, ErrorKind};

    #[test]
    fn a_disk_that_fills_at_any_point_is_an_error() {
        let embeddings = mv_linalg::Embeddings::new(vec![1.0; 6], 2).unwrap();
        let mut whole = Cursor::new(Vec::new());
        crate::arrays::npz::write(&mut whole, &embeddings).unwrap();
        for room in 0..whole.get_ref().len() {
            let error = crate::arrays::npz::write(Cursor::new(&mut vec![0; room][..]), &embeddings).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::WriteZero, "with room for {room} bytes");
        }
    }
}
