//! What `--check` does in place of running a plan: it sets up each writer and each TRANSFORM's row
//! formats, which refuse the codecs, classes and types that they lack.

use skep_dag::{Dag, EdgeKind, Sink, Transform};
use skep_formats::{RowDecoder, RowEncoder};
use skep_store::OutputFile;
use skep_types::{Error, Field, HiveType, Result};
use tempfile::TempDir;

use crate::job::Job;

pub(crate) fn rehearse(dag: &Dag, job: &Job) -> Result<()> {
    dag.edges.iter().try_for_each(|edge| match &edge.kind {
        EdgeKind::Write(sink) => write_empty_file(sink, job),
        EdgeKind::Transform(transform) => open_row_formats(transform, job),
        _ => Ok(()),
    })
}

fn write_empty_file(sink: &Sink, job: &Job) -> Result<()> {
    let folder = TempDir::with_prefix("skep-check-");
    let folder = folder.map_err(|cause| Error::file("use", &std::env::temp_dir(), cause))?;
    let file = OutputFile::create(&job.store, &folder.path().join("empty").into())?;
    skep_formats::format(&sink.storage, &job.context)?.create(file, &sink.schema).map(drop)
}

fn open_row_formats(transform: &Transform, job: &Job) -> Result<()> {
    let field = |ty: &HiveType| Field::new("column", ty.clone());
    let sent = Vec::from_iter(transform.inputs.iter().map(|input| field(&input.ty)));
    let received = Vec::from_iter(transform.outputs.iter().map(|output| field(&output.ty)));
    RowEncoder::new(&transform.input_format, &sent, &job.context)?;
    RowDecoder::new(&transform.output_format, &received, &job.context, std::io::empty()).map(drop)
}
