//! EXPLAIN as text.

use super::description::Description;
use super::expr::list;

pub(crate) fn text(description: &Description) -> String {
    let readers = description.vertices.iter().filter(|vertex| !vertex.sources.is_empty());
    let mut lines: Vec<_> = readers
        .map(|vertex| {
            let sources = list(&vertex.sources, |(source, kind)| format!("{source} ({kind})"));
            format!("  {} <- {sources}", vertex.name)
        })
        .collect();
    if !lines.is_empty() {
        lines.insert(0, "Edges:".into());
    }
    lines.push("Vertices:".into());
    for vertex in &description.vertices {
        lines.push(format!("  {}", vertex.heading()));
        for step in &vertex.steps {
            lines.push(format!("    {} ({})", step.title, step.figures().join(", ")));
            lines.extend(step.lines().map(|line| format!("      {line}")));
        }
    }
    lines.extend(description.totals());
    lines.join("\n") + "\n"
}
