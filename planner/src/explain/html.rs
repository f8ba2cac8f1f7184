//! EXPLAIN HTML: a page that draws the DAG, with its sources at the top. It loads nothing.

use foldhash::HashMap;

use super::description::{Description, VertexDescription};

const BOX_WIDTH: usize = 560;
const LINE_HEIGHT: usize = 16;
/// What fits in a box. A line's tooltip has all of it.
const LINE_CHARS: usize = 76;
const PADDING: usize = 10;
const GAP: usize = 64;

const STYLE: &str = "\
:root { color-scheme: light dark }
body { font: 14px sans-serif; margin: 1em }
text { font: 12px monospace; fill: currentColor; white-space: pre }
rect { fill: Canvas; stroke: #4a7fb5; stroke-width: 1.5 }
path { fill: none; stroke: #888; stroke-width: 1.5; marker-end: url(#arrow) }
path.BROADCAST_EDGE { stroke: #d9822b; stroke-dasharray: 6 4 }
.vertex { font-weight: bold; fill: #4a7fb5 }
.step { font-weight: bold }
.edge { font-size: 10px; text-anchor: middle; fill: #888 }";

struct Frame {
    x: usize,
    y: usize,
    height: usize,
}

pub(crate) fn html(description: &Description) -> String {
    let vertices = &description.vertices;
    let lines: Vec<_> = vertices.iter().map(lines).collect();
    let mut by_level: Vec<_> = vertices.iter().zip(&lines).collect();
    by_level.sort_by_key(|(vertex, _)| vertex.level);
    let levels: Vec<_> = by_level.chunk_by(|a, b| a.0.level == b.0.level).collect();
    let width = levels.iter().map(|level| level.len()).max().unwrap_or(1) * (BOX_WIDTH + GAP);

    let (mut frames, mut y) = (HashMap::default(), PADDING);
    for level in levels {
        let (indent, top) = ((width - level.len() * (BOX_WIDTH + GAP)) / 2 + PADDING, y);
        for (place, (vertex, lines)) in level.iter().enumerate() {
            let height = lines.len() * LINE_HEIGHT + 2 * PADDING;
            frames.insert(
                vertex.name,
                Frame { x: indent + place * (BOX_WIDTH + GAP), y: top, height },
            );
            y = y.max(top + height + GAP);
        }
    }

    let mut drawing = String::new();
    for vertex in vertices {
        for (place, (source, kind)) in vertex.sources.iter().enumerate() {
            let (from, to) = (&frames[source], &frames[vertex.name]);
            let (x1, y1) = (from.x + BOX_WIDTH / 2, from.y + from.height);
            let (x2, y2) = (to.x + BOX_WIDTH * (place + 1) / (vertex.sources.len() + 1), to.y);
            let (bend, label) = (y2 - GAP / 2, y1 + LINE_HEIGHT);
            drawing += &format!(
                "<path class=\"{kind}\" d=\"M{x1} {y1} C{x1} {bend} {x2} {bend} {x2} {y2}\"/>\
                 <text class=\"edge\" x=\"{x1}\" y=\"{label}\">{kind}</text>\n"
            );
        }
    }
    for (vertex, lines) in vertices.iter().zip(&lines) {
        drawing += &draw_box(&frames[vertex.name], lines);
    }
    let totals = description.totals().into_iter().map(|line| format!("<p>{line}</p>\n"));
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head><meta charset=\"utf-8\"><title>Query plan</title>\n\
         <style>\n{STYLE}\n</style></head>\n<body>\n{}<svg width=\"{width}\" height=\"{y}\">\n\
         <marker id=\"arrow\" viewBox=\"0 0 8 8\" refX=\"8\" refY=\"4\" markerWidth=\"6\" markerHeight=\"6\" \
         orient=\"auto\"><polygon points=\"0,0 8,4 0,8\" fill=\"#888\"/></marker>\n\
         {drawing}</svg>\n</body>\n</html>\n",
        String::from_iter(totals)
    )
}

/// Each with its style's class.
fn lines(vertex: &VertexDescription) -> Vec<(&'static str, String)> {
    let mut lines = vec![("vertex", vertex.heading())];
    for step in &vertex.steps {
        lines.push(("step", step.title.to_owned()));
        let figures = step.figures();
        let figures = figures.chunks(3).map(|figures| figures.join(", "));
        lines.extend(figures.chain(step.lines()).map(|line| ("detail", format!("  {line}"))));
    }
    lines
}

fn draw_box(frame: &Frame, lines: &[(&str, String)]) -> String {
    let Frame { x, y, height } = frame;
    let mut drawn =
        format!("<rect x=\"{x}\" y=\"{y}\" width=\"{BOX_WIDTH}\" height=\"{height}\" rx=\"6\"/>\n");
    for (number, (class, line)) in (1..).zip(lines) {
        let content = match line.char_indices().nth(LINE_CHARS - 2) {
            Some((end, _)) => format!("{}…<title>{}</title>", escaped(&line[..end]), escaped(line)),
            None => escaped(line),
        };
        let (x, y) = (x + PADDING, y + PADDING / 2 + number * LINE_HEIGHT);
        drawn += &format!("<text class=\"{class}\" x=\"{x}\" y=\"{y}\">{content}</text>\n");
    }
    drawn
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
