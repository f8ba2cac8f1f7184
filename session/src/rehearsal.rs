//! What `--check` does in place of running a plan: it sets up each writer and each TRANSFORM's row
//! formats, which refuse the codecs, classes and types that they lack.

use skep_dag::{Dag, EdgeKind, Sink, Transform};
use skep_formats::{RowDecoder, RowEncoder};
use skep_store::{OutputFile, Store};
use skep_types::{Field, HiveType, QueryContext, Result};

use crate::temp_folder::temp_folder;

pub(crate) fn rehearse(dag: &Dag, context: &QueryContext) -> Result<()> {
    dag.edges.iter().try_for_each(|edge| match &edge.kind {
        EdgeKind::Write(sink) => write_empty_file(sink, context),
        EdgeKind::Transform(transform) => open_row_formats(transform, context),
        _ => Ok(()),
    })
}

fn write_empty_file(sink: &Sink, context: &QueryContext) -> Result<()> {
    let folder = temp_folder(&context.host, "skep-check-")?;
    let file = OutputFile::create(&Store::new(context), &folder.path().join("empty").into())?;
    skep_formats::format(&sink.storage, context)?.create(file, &sink.schema).map(drop)
}

fn open_row_formats(transform: &Transform, context: &QueryContext) -> Result<()> {
    let field = |ty: &HiveType| Field::new("column", ty.clone());
    let sent = Vec::from_iter(transform.inputs.iter().map(|input| field(&input.ty)));
    let received = Vec::from_iter(transform.outputs.iter().map(|output| field(&output.ty)));
    RowEncoder::new(&transform.input_format, &sent, context)?;
    RowDecoder::new(&transform.output_format, &received, context, std::io::empty()).map(drop)
}
