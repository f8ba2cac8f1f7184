//! The settings that another machine gets, to run a part of a plan.

use skep_dag::{Dag, EdgeKind, Input, ScanPartition};
use skep_types::secrets::is_withheld;
use skep_types::settings::Settings;
use skep_types::{QueryContext, Storage};

/// They hold no secret but S3's keys, and those only if `dag` uses S3. `splits` are what it scans
/// besides the partitions that it lists itself.
pub fn forwarded_settings<'a>(
    dag: &'a Dag,
    splits: impl Iterator<Item = &'a ScanPartition>,
    context: &QueryContext,
) -> Settings {
    let settings = &context.settings;
    let is_on_s3 = |location: &[u8]| location.starts_with(b"s3");
    // A property may name a file, as that of an Avro schema does.
    let names_s3 = |storage: &Storage| storage.properties.values().any(|v| is_on_s3(v.as_bytes()));
    let listed = dag.vertices.iter().flat_map(|vertex| match &vertex.input {
        Input::Scan(scan) => &scan.partitions[..],
        _ => &[],
    });
    let reads = listed.chain(splits).any(|partition| {
        names_s3(&partition.storage) || partition.files.iter().any(|f| is_on_s3(f.path.as_bytes()))
    });
    let writes = dag.edges.iter().any(|edge| match &edge.kind {
        EdgeKind::Write(sink) => is_on_s3(sink.staging.as_bytes()) || names_s3(&sink.storage),
        _ => false,
    });
    let mut forwarded = skep_store::with_environment(settings, &context.host);
    forwarded.0.retain(|key, value| {
        ((reads || writes) && skep_store::is_for_s3(key)) || !is_withheld(key, value, settings)
    });
    forwarded
}
