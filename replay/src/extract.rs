//! Cuts one flow out of a recording or a capture, as a recording of its own.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use crate::error::InFile;
use crate::format::{Compression, Line};
use crate::input::Entry;
use crate::record::private_file;
use crate::{Error, Inputs, Models};

/// Writes a new file with the flow's steps and the definitions that they need, and says how many steps it has.
pub fn extract(inputs: &Inputs, models: &Models, instance: &str, output: &Path) -> Result<usize, Error> {
    let (mut definitions, mut steps) = (BTreeMap::new(), Vec::new());
    inputs.read(models, &mut |entry| {
        match entry {
            Entry::Definition(source) => drop(definitions.insert(source.id.clone(), source)),
            Entry::Step(step) if *step.instance == *instance => steps.push(step),
            Entry::Unparsed(step) if step.instance() == instance => steps.push(step.parse()?),
            _ => {}
        }
        Ok(())
    })?;
    let first = steps.first().ok_or_else(|| Error::Other(format!("no flow has the instance id '{instance}'")))?;
    let began = jiff::Timestamp::from_microsecond(first.at().unwrap_or_default()).unwrap_or_default();
    let (count, mut lines) = (steps.len(), Vec::new());
    Line::header(began).write_to(&mut lines);
    for step in steps {
        let needed = step.definitions().filter_map(|id| definitions.remove(id));
        needed.for_each(|source| Line::Definition(source).write_to(&mut lines));
        Line::Step(step).write_to(&mut lines);
    }
    Line::End {}.write_to(&mut lines);
    let block = Compression::for_writing(output).block(lines).in_file(output)?;
    private_file().create_new(true).open(output).and_then(|mut file| file.write_all(&block)).in_file(output)?;
    Ok(count)
}
