//! The sizes inside a WebP file, which its decoder allocates for before it checks them.

/// A name and a length.
const CHUNK_HEADER: usize = 8;

/// The file without whatever follows it, if each chunk fits its container and each frame is of the size announced.
pub(super) fn checked(bytes: &[u8]) -> Result<&[u8], &'static str> {
    let (content, _) = split_chunk(bytes)?;
    check_chunks(content.get(b"WEBP".len()..).unwrap_or_default(), None, false)?;
    Ok(&bytes[..CHUNK_HEADER + content.len()])
}

fn check_chunks(mut rest: &[u8], mut size: Option<[usize; 2]>, in_animation: bool) -> Result<(), &'static str> {
    // Sides are stored less one, in three bytes.
    let sides = |content: &[u8], at: usize| Some([at, at + 3].map(|at| number(content, at, 3).unwrap_or(0) + 1));
    while rest.len() >= CHUNK_HEADER {
        let (content, after) = split_chunk(rest)?;
        match &rest[..4] {
            b"VP8X" if size.is_none() => size = sides(content, 4),
            b"ANMF" if !in_animation => check_chunks(content.get(16..).unwrap_or_default(), sides(content, 6), true)?,
            b"VP8 " => {
                let own = [6, 8].map(|at| number(content, at, 2).unwrap_or(0) & 0x3fff);
                if size.is_some_and(|size| size != own) {
                    return Err("the WebP file gives two different sizes");
                }
            }
            // The decoder takes whatever follows a frame's transparency for its colours.
            b"ALPH" if in_animation && !after.starts_with(b"VP8 ") => return Err("a WebP frame has no colours"),
            _ => {}
        }
        rest = after;
    }
    Ok(())
}

/// The first chunk's content, and what follows its padding.
fn split_chunk(bytes: &[u8]) -> Result<(&[u8], &[u8]), &'static str> {
    let split = number(bytes, 4, 4).and_then(|length| bytes[CHUNK_HEADER..].split_at_checked(length));
    let (content, after) = split.ok_or("the WebP data is cut short")?;
    Ok((content, after.get(content.len() % 2..).unwrap_or_default()))
}

fn number(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    Some(bytes.get(at..at + width)?.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte)))
}
