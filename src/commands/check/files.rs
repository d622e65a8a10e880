//! Checks files. A JSON flow is also compared with the version in the file before it.

use std::collections::HashMap;
use std::path::PathBuf;

use flowshift_engine::definition::{self, Bound};
use flowshift_engine::{Dialect, Limits};

use super::report::File;
use crate::commands::model_files;

pub fn read(paths: &[PathBuf], dialect: Dialect, bound: &dyn Bound, limits: Limits) -> anyhow::Result<Vec<File>> {
    let mut earlier_versions = HashMap::new();
    model_files::find(paths, |name, bytes| {
        let mut model = match name.to_lowercase().ends_with(".json") || definition::is_json_object(bytes) {
            true => definition::read_flow(bytes, dialect, limits),
            false => definition::read_within(bytes, dialect, bound, limits),
        };
        for flow in model.processes.iter_mut().filter(|process| process.definition.is_flow()) {
            let earlier = earlier_versions.insert(flow.definition.key.clone(), bytes.to_vec());
            flow.findings.extend(earlier.into_iter().flat_map(|earlier| definition::removals(&earlier, bytes)));
        }
        File::new(name, model)
    })
}
