//! Finds models in files, archives and folders.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use flowshift_engine::definition::MAX_MODEL_BYTES;
use flowshift_flowable::archive;
use flowshift_runtime::is_model_file;

/// What `read` makes of the name and the bytes of each.
pub fn find<T>(paths: &[PathBuf], mut read: impl FnMut(String, &[u8]) -> T) -> anyhow::Result<Vec<T>> {
    let mut search = Search { read: &mut read, seen: HashSet::new(), files: Vec::new() };
    for path in paths {
        search.visit(path, true)?;
    }
    ensure!(!search.files.is_empty(), "found no model: their names end in .bpmn, .bpmn20.xml or .json");
    Ok(search.files)
}

struct Search<'r, T> {
    read: &'r mut dyn FnMut(String, &[u8]) -> T,
    /// So that a link which leads in a circle, or a file named twice, is visited once.
    seen: HashSet<PathBuf>,
    files: Vec<T>,
}

impl<T> Search<'_, T> {
    /// A file that the user has named is read whatever its name ends in.
    fn visit(&mut self, path: &Path, is_named: bool) -> anyhow::Result<()> {
        let name = path.display().to_string();
        let lower_case = name.to_lowercase();
        let is_archive = lower_case.ends_with(".zip") || lower_case.ends_with(".bar");
        let is_json = lower_case.ends_with(".json");
        let is_wanted = is_named || is_archive || is_model_file(&lower_case) || is_json || path.is_dir();
        if !is_wanted || !self.seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.into())) {
            return Ok(());
        }
        let cannot_read = || format!("cannot read {name}");
        if path.is_dir() {
            for entry in visible_entries(path).with_context(cannot_read)? {
                self.visit(&entry, false)?;
            }
        } else if is_archive {
            let entries = archive::unpack(&fs::read(path).with_context(cannot_read)?).with_context(cannot_read)?;
            for (entry, bytes) in entries.iter().filter(|(entry, _)| is_model_file(entry)) {
                self.add(format!("{name}!{entry}"), bytes);
            }
        } else {
            let mut bytes = Vec::new();
            let just_over_limit = MAX_MODEL_BYTES as u64 + 1;
            let read = fs::File::open(path).and_then(|file| file.take(just_over_limit).read_to_end(&mut bytes));
            read.with_context(cannot_read)?;
            // A project's folders hold other JSON too.
            if is_named || !is_json || String::from_utf8_lossy(&bytes).contains("\"steps\"") {
                self.add(name, &bytes);
            }
        }
        Ok(())
    }

    fn add(&mut self, name: String, bytes: &[u8]) {
        self.files.push((self.read)(name, bytes));
    }
}

pub fn visible_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.retain(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
    entries.sort();
    Ok(entries)
}
