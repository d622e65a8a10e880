//! Sorts more than fits in memory. Sorted runs go to nameless temporary files, which are then merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

const RUN_BYTES: usize = 48 << 20;

/// A key, and an item as JSON.
type Keyed = (i64, Vec<u8>);
type Run = Box<dyn Iterator<Item = io::Result<Keyed>>>;

/// Items with one key stay in the order in which they came.
pub struct Sorter<T> {
    run_bytes: usize,
    unsorted: Vec<Keyed>,
    unsorted_bytes: usize,
    runs: Vec<Run>,
    items: PhantomData<T>,
}

impl<T> Default for Sorter<T> {
    fn default() -> Self {
        Self { run_bytes: RUN_BYTES, unsorted: Vec::new(), unsorted_bytes: 0, runs: Vec::new(), items: PhantomData }
    }
}

impl<T: Serialize + DeserializeOwned> Sorter<T> {
    pub fn push(&mut self, key: i64, item: &T) -> Result<(), Error> {
        let json = serde_json::to_vec(item).map_err(failed)?;
        self.unsorted_bytes += size_of::<Keyed>() + json.capacity();
        self.unsorted.push((key, json));
        if self.unsorted_bytes >= self.run_bytes {
            let run = spill(self.take_sorted()).map_err(failed)?;
            self.runs.push(run);
        }
        Ok(())
    }

    /// Hands over the items by rising key, until `take` fails.
    pub fn drain(mut self, mut take: impl FnMut(i64, T) -> Result<(), Error>) -> Result<(), Error> {
        let last = self.take_sorted();
        self.runs.push(Box::new(last.into_iter().map(Ok)));
        let mut head_of = |run: usize| {
            let head = self.runs.get_mut(run).and_then(Iterator::next).transpose().map_err(failed)?;
            Ok::<_, Error>(head.map(|(key, json)| Reverse((key, run, json))))
        };
        let mut heads = (0..).map_while(|run| head_of(run).transpose()).collect::<Result<BinaryHeap<_>, _>>()?;
        while let Some(Reverse((key, run, json))) = heads.pop() {
            take(key, serde_json::from_slice(&json).map_err(failed)?)?;
            heads.extend(head_of(run)?);
        }
        Ok(())
    }

    fn take_sorted(&mut self) -> Vec<Keyed> {
        self.unsorted_bytes = 0;
        self.unsorted.sort_by_key(|(key, _)| *key);
        std::mem::take(&mut self.unsorted)
    }
}

/// Each item is a line, behind the eight bytes of its key.
fn spill(sorted: Vec<Keyed>) -> io::Result<Run> {
    let mut writer = zstd::Encoder::new(tempfile::tempfile()?, 1)?;
    for (key, json) in sorted {
        [&key.to_le_bytes()[..], &json, b"\n"].iter().try_for_each(|part| writer.write_all(part))?;
    }
    let mut file = writer.finish()?;
    file.rewind()?;
    let mut reader = BufReader::new(zstd::Decoder::new(file)?);
    let mut next = move || {
        if reader.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let (mut key, mut json) = ([0; 8], Vec::new());
        reader.read_exact(&mut key)?;
        reader.read_until(b'\n', &mut json)?;
        Ok(Some((i64::from_le_bytes(key), json)))
    };
    Ok(Box::new(std::iter::from_fn(move || next().transpose())))
}

fn failed(error: impl std::error::Error) -> Error {
    Error::Other(format!("cannot sort the capture in {} (TMPDIR): {error}", std::env::temp_dir().display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_size_of_run_gives_a_stable_sort() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (count, run_bytes) in [(0, 1), (20, 1), (1000, 10_000), (1000, RUN_BYTES)] {
            let mut items: Vec<_> = (0..count).map(|n| (rng.i64(-20..20), format!("{n}\n"))).collect();
            let (mut sorter, mut sorted) = (Sorter { run_bytes, ..Sorter::default() }, Vec::new());
            items.iter().for_each(|(key, item)| sorter.push(*key, item).unwrap());
            let keep = |key, item| {
                sorted.push((key, item));
                Ok(())
            };
            sorter.drain(keep).unwrap();
            items.sort_by_key(|(key, _)| *key);
            assert_eq!(sorted, items);
        }
    }
}
