//! Reads the models that are deployed on a Flowable.

use flowshift_engine::Limits;
use flowshift_engine::definition::{self, Bound};
use flowshift_flowable::Upstream;
use flowshift_flowable::upstream::{UpstreamError, escape};
use futures_util::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use serde::Deserialize;

use super::report::{Deployed, File};

/// Few enough to go unnoticed by a Flowable in production.
const READS_AT_ONCE: usize = 4;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    id: String,
    key: String,
    version: u32,
    tenant_id: Option<String>,
    /// A URL that ends in the file's name.
    resource: String,
}

/// One [`File`] for each definition, since the processes of one file may each have been deployed again.
pub async fn read(
    upstream: &Upstream,
    all_versions: bool,
    bound: &dyn Bound,
    limits: Limits,
) -> anyhow::Result<Vec<File>> {
    let (_, dialect) = upstream.version().await?;
    let filter = if all_versions { "" } else { "&latest=true" };
    let mut rows: Vec<Row> = upstream.all(&format!("/repository/process-definitions?sort=id{filter}")).await?;
    rows.sort_by(|a, b| (&a.tenant_id, &a.key, a.version).cmp(&(&b.tenant_id, &b.key, b.version)));
    let read_one = async |row: Row| {
        let path = format!("/repository/process-definitions/{}/resourcedata", escape(&row.id));
        let bytes = match upstream.bytes(&path).await {
            // It was deleted after it was listed.
            Err(UpstreamError::Status { status: StatusCode::NOT_FOUND, .. }) => return Ok(None),
            bytes => bytes?,
        };
        let name = row.resource.split_once("/resources/").map_or(&*row.resource, |(_, name)| name);
        let mut model = definition::read_within(&bytes, dialect, bound, limits);
        model.processes.retain(|process| *process.definition.key == row.key);
        let elsewhere = model.processes.iter().filter_map(|process| process.outer_cause.clone());
        let elsewhere: Vec<_> = elsewhere.filter(|cause| !model.findings.contains(cause)).collect();
        model.findings.extend(elsewhere);
        let mut file = File::new(name.to_owned(), model);
        let deployed = Deployed { id: row.id, version: row.version, tenant: row.tenant_id.unwrap_or_default() };
        file.processes.iter_mut().for_each(|process| process.deployed = Some(deployed.clone()));
        anyhow::Ok(Some(file))
    };
    let files: Vec<_> = stream::iter(rows).map(read_one).buffered(READS_AT_ONCE).try_collect().await?;
    Ok(files.into_iter().flatten().collect())
}
