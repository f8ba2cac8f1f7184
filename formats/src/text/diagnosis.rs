//! Guesses why text does not parse, and says what would mend it.

use memchr::memmem;
use skep_types::text::{Dialect, parse_date};
use skep_types::{Field, HiveType};

use super::layout::Layout;
use super::lines::Blocks;
use super::open::open_text;
use crate::contract::class_name;
use crate::findings::Finding;
use crate::row_scan::RowScan;
use crate::serdes::{COMMON_DELIMITERS, EXTENDED_BOOLEANS, literal};

/// How much of a file's start is looked at.
const SAMPLE_BYTES: usize = 16 << 10;
/// More lines than this are no header.
const MOST_HEADER_LINES: usize = 10;

pub fn likely_cause(scan: &RowScan, layout: &Layout, finding: &Finding) -> Option<String> {
    let table = &scan.table;
    let mut blocks = Blocks::new(open_text(&finding.path).ok()?, layout.terminator.clone(), 0);
    let sample = blocks.next(SAMPLE_BYTES).ok()??.bytes;
    let spans = layout.terminator.lines(&sample);
    let lines: Vec<&[u8]> = spans.iter().map(|span| &sample[span.range()]).collect();
    let (serde, delimiter) = (class_name(&table.storage.serde), scan.serde.delimiter());

    if let Some((declared, other)) =
        delimiter.and_then(|ours| Some((ours, other_delimiter(&lines, ours)?)))
    {
        let (declared, other) = (literal(declared), literal(&[other]));
        let clause = match serde {
            "OpenCSVSerde" => format!("set SERDEPROPERTIES ('separatorChar'={other})"),
            _ => format!("declare ROW FORMAT DELIMITED FIELDS TERMINATED BY {other}"),
        };
        return Some(format!(
            "Its fields seem to be separated by {other}, not {declared}: {clause}"
        ));
    }

    // A header is some titles or blank lines, and then a line of names.
    let line_at = |place: u64| spans.partition_point(|span| u64::from(span.start) <= place);
    let initials = |line: &[u8]| -> Vec<u8> {
        let fields = line.split(|byte| delimiter.is_some_and(|delimiter| delimiter.contains(byte)));
        fields.filter_map(|field| field.first().copied()).collect()
    };
    let is_title = |line: &&[u8]| table.schema.len() > 1 && initials(line).len() <= 1;
    let has_names = |line: &[u8]| !initials(line).iter().any(u8::is_ascii_digit);
    let value =
        finding.value.as_ref().map(|(column, text)| (&table.schema[*column], text.as_str()));
    let header_lines = match value {
        Some((field, text)) if text.trim_matches('"').eq_ignore_ascii_case(&field.name) => {
            Some(line_at(finding.place))
        }
        Some((_, text)) if !text.contains(char::is_alphabetic) || is_null_word(text) => None,
        _ => Some(line_at(finding.last_place)).filter(|&count| {
            let head = lines.get(layout.header_lines..count).and_then(<[_]>::split_last);
            head.is_some_and(|(last, above)| has_names(last) && above.iter().all(is_title))
        }),
    };
    match (header_lines.filter(|&count| count <= MOST_HEADER_LINES && count < lines.len()), value) {
        (_, None) if serde == "OpenCSVSerde" => {
            let header = if layout.header_lines > 0 {
                format!("skip={}", layout.header_lines - 1)
            } else {
                "header=false".into()
            };
            Some(format!(
                "A quote is left open, and OpenCSVSerde takes no line break in a field. If it is closed on a later line, read the file without DDL: SELECT * FROM {} (format='csv', {header})",
                crate::file_options::literal(&finding.path.path.to_string())
            ))
        }
        (Some(count), _) => {
            let what = if count == 1 { "a header or title row" } else { "title and header rows" };
            Some(format!(
                "The file seems to start with {what}: set TBLPROPERTIES ('skip.header.line.count'='{count}')"
            ))
        }
        (None, Some((field, text))) => in_value(text, field, delimiter),
        (None, None) => {
            (serde == "RegexSerDe").then(|| "input.regex must match the whole line".into())
        }
    }
}

/// A delimiter that most lines hold, and far more of them than hold the `declared` one.
fn other_delimiter(lines: &[&[u8]], declared: &[u8]) -> Option<u8> {
    let holding = |delimiter: &[u8]| {
        lines.iter().filter(|line| memmem::find(line, delimiter).is_some()).count()
    };
    let (filled, declared) =
        (lines.iter().filter(|line| !line.is_empty()).count(), holding(declared));
    COMMON_DELIMITERS.into_iter().find(|&other| {
        let count = holding(&[other]);
        count > declared && count * 2 > filled && (declared * 2 < filled || count == filled)
    })
}

fn is_null_word(value: &str) -> bool {
    ["null", "na", "n/a", "#n/a", "none", "nan", "-", "\\n"].contains(&&*value.to_ascii_lowercase())
}

fn in_value(value: &str, Field { name, ty }: &Field, delimiter: Option<&[u8]>) -> Option<String> {
    let is_number = |text: &str| text.parse::<f64>().is_ok_and(f64::is_finite);
    let as_string = |cause: &str, text: String| {
        format!("{cause}: declare the column STRING and read it as CAST({text} AS {ty})")
    };
    let has_digit = value.contains(|character: char| character.is_ascii_digit());
    Some(if is_null_word(value) {
        format!("If that stands for NULL, declare NULL DEFINED AS {}", literal(value.as_bytes()))
    } else if value.starts_with('"') || value.ends_with('"') {
        let other = delimiter.filter(|delimiter| *delimiter != b",").map(literal);
        let properties = other
            .map(|other| format!(" WITH SERDEPROPERTIES ('separatorChar'={other})"))
            .unwrap_or_default();
        format!(
            "Its fields seem to be quoted: declare ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'{properties}"
        )
    } else if ty.is_numeric()
        && is_number(&value.replace([',', '.'], ""))
        && let Some((before, after)) = value.rsplit_once(',')
    {
        if after.contains('.') || after.len() == 3 && (ty.is_integer() || before.contains(',')) {
            as_string("Its numbers have thousands separators", format!("replace({name}, ',', '')"))
        } else {
            as_string(
                "Its numbers have decimal commas",
                format!("replace(replace({name}, '.', ''), ',', '.')"),
            )
        }
    } else if value.trim() != value {
        as_string("Its values have blanks around them", format!("trim({name})"))
    } else if ty.is_numeric() && is_number(value) {
        "Declare a type that holds it".into()
    } else if *ty == HiveType::Boolean
        && ["0", "1", "t", "f"].contains(&&*value.to_ascii_lowercase())
    {
        format!("To read it, SET {}=true", EXTENDED_BOOLEANS.key)
    } else if *ty == HiveType::Timestamp
        && !value.contains(':')
        && parse_date(value.as_bytes(), Dialect::Stored).is_some()
    {
        "A date alone needs SERDEPROPERTIES ('timestamp.formats'='yyyy-MM-dd')".into()
    } else if *ty == HiveType::Timestamp && has_digit {
        "Give its pattern in SERDEPROPERTIES ('timestamp.formats'='...')".into()
    } else if *ty == HiveType::Date && has_digit {
        "A DATE must be written yyyy-MM-dd: declare the column STRING and convert it".into()
    } else {
        return None;
    })
}
