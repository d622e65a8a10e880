//! `.zip` and `.bar` archives.

use std::io::{Cursor, Read};

use bytes::Bytes;
use flowshift_engine::Name;

/// How large an archive may be once it is unpacked.
const MOST_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the archive cannot be read: {0}")]
    Unreadable(#[from] zip::result::ZipError),
    #[error("the archive unpacks to more than {} MiB", MOST_BYTES >> 20)]
    TooLarge,
}

/// The files of an archive, with their paths as names.
pub fn unpack(archive: &[u8]) -> Result<Vec<(Name, Bytes)>, Error> {
    let mut archive = zip::ZipArchive::new(Cursor::new(archive))?;
    let mut files = Vec::new();
    let mut room = MOST_BYTES;
    for position in 0..archive.len() {
        let mut entry = archive.by_index(position)?;
        if entry.is_dir() {
            continue;
        }
        // Java reads every name as UTF-8, whatever the entry's flags say.
        let name = str::from_utf8(entry.name_raw()).unwrap_or(entry.name()).into();
        let mut content = Vec::new();
        let size = entry.by_ref().take(room + 1).read_to_end(&mut content).map_err(zip::result::ZipError::Io)?;
        room = room.checked_sub(size as u64).ok_or(Error::TooLarge)?;
        files.push((name, content.into()));
    }
    Ok(files)
}
