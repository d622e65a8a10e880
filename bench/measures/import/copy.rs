//! The import's path from SQL to Redis, without the fence and the check against REST, which go at Flowable's pace.

use flowshift_engine::time::TimeZone;
use flowshift_import::source::rows::ExecutionHead;
use flowshift_import::source::{Root, Source, Table, TreeRows};
use flowshift_import::{Error, convert, ids};
use flowshift_runtime::handover::{Freeze, Handover, Rewrite, Written};
use flowshift_runtime::{Owner, Runtime};
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};

const BATCH: usize = 1024;
/// Reading goes on while Redis works off a backlog, so that neither server waits for the other.
const READS_AT_ONCE: usize = 2;
const WRITES_AT_ONCE: usize = 6;

/// `copied` hears the size of each batch.
pub async fn copy_all(runtime: &Runtime, source: &Source, copied: impl Fn(usize)) -> Result<(), Error> {
    let pages = source.scan(Table::Executions, |row: &ExecutionHead| &row.id).map(|page| page.expect("cannot scan"));
    let roots = pages.flat_map(|page| stream::iter(page.into_iter().filter(|row| row.root.as_ref() == Some(&row.id))));
    let reads =
        roots.map(|row| Root::Instance(row.id)).chunks(BATCH).map(async |roots| Ok(source.trees(&roots).await?));
    let write = async |trees: Vec<TreeRows>| {
        let count = trees.len();
        copy(runtime, trees).await.map(|()| copied(count))
    };
    reads.buffer_unordered(READS_AT_ONCE).try_for_each_concurrent(WRITES_AT_ONCE, &write).await
}

/// Files the ids, decodes, writes each tree with its frozen copy, and reads it back.
async fn copy(runtime: &Runtime, trees: Vec<TreeRows>) -> Result<(), Error> {
    let places = try_join_all(trees.iter().map(|rows| ids::place(runtime, rows))).await?;
    let entries = trees.iter().zip(&places).flat_map(|(rows, place)| {
        ids::writable(rows).into_iter().chain(ids::readable(rows)).map(|id| (id, place.id()))
    });
    runtime.file_ids(entries).await?;
    let handovers = trees.into_iter().zip(&places).map(|(rows, place)| {
        let tree = convert::tree(&rows, place.id(), &TimeZone::UTC).expect("every instance can move");
        assert_eq!(tree.variables.len(), 10);
        let live = Rewrite::Replace(tree.into());
        (&**place, Handover { owner: Owner::Native, note: Vec::new(), live, frozen: Freeze::Live })
    });
    assert!(runtime.hand_over_all(handovers).await?.iter().all(|written| *written == Written::Intact));
    Ok(())
}
