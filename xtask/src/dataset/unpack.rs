//! Unpacking that cannot write outside its folder.

use std::fs::File;
use std::path::{Component, Path};

use anyhow::{Result, ensure};
use flate2::read::MultiGzDecoder;
use tar::{Archive, EntryType};

/// Unpacks plain files and folders. A data set needs nothing else, so links and devices are refused.
pub fn unpack_tar_gz(archive: &Path, folder: &Path) -> Result<()> {
    let mut archive = Archive::new(MultiGzDecoder::new(File::open(archive)?));
    for entry in archive.entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let stays_inside = path.components().all(|step| matches!(step, Component::Normal(_) | Component::CurDir));
        ensure!(stays_inside, "its entry {} points outside the folder", path.display());
        match entry.header().entry_type() {
            // Folders are made as their files arrive, so a read-only one cannot block its own contents.
            EntryType::Directory | EntryType::XGlobalHeader => {}
            kind => {
                ensure!(kind.is_file(), "its entry {} is a link or a special file", path.display());
                entry.unpack_in(folder)?;
            }
        }
    }
    Ok(())
}
