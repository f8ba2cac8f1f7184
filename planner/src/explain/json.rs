//! EXPLAIN FORMATTED: one line of JSON.

use serde_json::{Value, json};

use super::description::{Description, Step, VertexDescription};

pub(crate) fn json(description: &Description) -> String {
    let edges = description.vertices.iter().flat_map(|vertex| {
        vertex
            .sources
            .iter()
            .map(|(from, kind)| json!({"from": from, "to": vertex.name, "type": kind}))
    });
    let vertices: Value = description.vertices.iter().map(vertex).collect();
    let mut plan = json!({"edges": edges.collect::<Value>(), "vertices": vertices});
    if let Some(run) = description.profile {
        plan["peak_memory_bytes"] = run.peak_memory.into();
        plan["work_seconds"] = run.cost().work.as_secs_f64().into();
        plan["critical_path_seconds"] = run.cost().path.as_secs_f64().into();
    }
    format!("{plan}\n")
}

fn vertex(vertex: &VertexDescription) -> Value {
    let mut fields = json!({"name": vertex.name});
    if let Some(run) = vertex.profile {
        fields["threads"] = run.parallelism.into();
        fields["seconds"] = run.times.elapsed.as_secs_f64().into();
        fields["work_seconds"] = run.times.cost.work.as_secs_f64().into();
        fields["critical_path_seconds"] = run.times.cost.path.as_secs_f64().into();
        fields["waited_for"] = vertex.waited_for.into();
    }
    fields["operators"] = vertex.steps.iter().map(step).collect();
    fields
}

fn step(step: &Step) -> Value {
    let mut fields = json!({"operator": step.title, "estimated_rows": step.estimated_rows});
    for (name, text) in &step.details {
        let field = &mut fields[name.replace(' ', "_")];
        *field = field.as_str().map_or(text.clone(), |earlier| format!("{earlier}; {text}")).into();
    }
    if let Some(run) = step.profile {
        fields["actual_rows"] = run.rows.into();
        fields["seconds"] = run.time.as_secs_f64().into();
        fields["peak_memory_bytes"] = run.peak_memory.into();
        fields["spilled_bytes"] = run.spilled_bytes.into();
        fields["at_run_time"] = run.notes.clone().into();
    }
    fields
}
