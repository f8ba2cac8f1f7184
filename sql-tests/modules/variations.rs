//! One table, saved in the ways that people save it. Each gives the clean file's answer, or an error
//! whose advice does.

use super::Test;
use crate::harness::Sandbox;

pub const TESTS: &[Test] = tests![every_csv, every_tsv, every_json];

const HEADER: [&str; 7] = ["id", "name", "day", "seen", "amount", "qty", "ok"];
const ROWS: [[&str; 7]; 4] = [
    ["1", "Ann Lee", "2023-09-14", "2023-09-14 10:00:00", "1200.5", "3", "true"],
    ["2", "Ng, \"Al\"; Jr", "2023-10-02", "2023-10-02 23:15:30", "2.5", "1200", "false"],
    ["3", "Köln\nBonn", "2024-01-31", "2024-01-31 00:00:01", "-17.25", "", "true"],
    ["4", "", "2023-03-04", "2023-03-04 12:30:00", "1234567.75", "7", ""],
];
const NAME: usize = 1;
const DAY: usize = 2;
const SEEN: usize = 3;
const AMOUNT: usize = 4;
const QTY: usize = 5;
const OK: usize = 6;
const QUERY: &str =
    "SELECT id + 1, replace(name, '\\n', '/'), day, month(day), seen, amount * 2, qty + 1, NOT ok";
const ANSWER: [&str; 4] = [
    "2\tAnn Lee\t2023-09-14\t9\t2023-09-14 10:00:00\t2401.0\t4\tfalse",
    "3\tNg, \"Al\"; Jr\t2023-10-02\t10\t2023-10-02 23:15:30\t5.0\t1201\ttrue",
    "4\tKöln/Bonn\t2024-01-31\t1\t2024-01-31 00:00:01\t-34.5\tNULL\tfalse",
    "5\tNULL\t2023-03-04\t3\t2023-03-04 12:30:00\t2469135.5\t8\tNULL",
];

/// What is saved. In `above` and `below`, a comma stands for the delimiter.
#[derive(Default)]
struct Saved {
    extension: String,
    /// The first is the header.
    rows: Vec<Vec<String>>,
    delimiter: &'static str,
    line_end: &'static str,
    above: &'static str,
    below: &'static str,
    /// What follows each line's last field, and each of its delimiters.
    trailer: &'static str,
    padding: &'static str,
    quotes_all: bool,
    escapes_by_backslash: bool,
    /// For JSON: what opens, separates and closes the objects, and what follows a comma within one.
    brackets: [&'static str; 4],
    encode: Option<fn(&str) -> Vec<u8>>,
}

impl Saved {
    fn set(&mut self, column: usize, values: [&str; 4]) {
        self.rows[1..].iter_mut().zip(values).for_each(|(row, value)| row[column] = value.into());
    }

    fn days(&mut self, pattern: &str) {
        let day = |row: [&str; 7]| {
            row[DAY].parse::<jiff::civil::Date>().unwrap().strftime(pattern).to_string()
        };
        self.set(DAY, ROWS.map(day).each_ref().map(String::as_str));
    }

    fn times(&mut self, pattern: &str, hours: i64) {
        let moved = |row: [&str; 7]| {
            row[SEEN].parse::<jiff::civil::DateTime>().unwrap() + jiff::Span::new().hours(hours)
        };
        self.set(
            SEEN,
            ROWS.map(|row| moved(row).strftime(pattern).to_string()).each_ref().map(String::as_str),
        );
    }

    fn delimited(&self) -> String {
        let field = |text: &String| match self.quotes_all
            || text.contains(['"', '\n'])
            || text.contains(self.delimiter)
        {
            true => format!(
                "\"{}\"",
                text.replace('"', if self.escapes_by_backslash { "\\\"" } else { "\"\"" })
            ),
            false => text.clone(),
        };
        let around = |text: &str| text.replace(',', self.delimiter).replace('\n', self.line_end);
        let between = [self.delimiter, self.padding].concat();
        let line = |row: &Vec<String>| {
            Vec::from_iter(row.iter().map(field)).join(&between) + &around(self.trailer)
        };
        [
            around(self.above),
            Vec::from_iter(self.rows.iter().map(line)).join(self.line_end),
            around(self.below),
        ]
        .concat()
    }

    /// An empty value's key is left out of every other object.
    fn json(&self) -> String {
        let [open, between, close, indent] =
            self.brackets.map(|text| text.replace('\n', self.line_end));
        let object = |(number, row): (usize, &Vec<String>)| {
            let members = self.rows[0]
                .iter()
                .zip(row)
                .filter(|(_, value)| !value.is_empty() || number % 2 == 0);
            let members = members.map(|(key, value)| {
                match serde_json::from_str::<serde_json::Value>(value) {
                    _ if value.is_empty() => format!("\"{key}\":null"),
                    Ok(_) if value != "null" => format!("\"{key}\":{}{value}", self.padding),
                    _ => format!("\"{key}\":{}", serde_json::Value::from(value.as_str())),
                }
            });
            format!("{{{indent}{}{indent}}}", Vec::from_iter(members).join(&format!(",{indent}")))
        };
        let objects = Vec::from_iter(self.rows[1..].iter().enumerate().map(object));
        [self.above, &open, &objects.join(&between), &close, self.below].concat()
    }
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Its name, the change, and for one that fails, part of the error and the option that it advises.
type Variation = (&'static str, fn(&mut Saved), Option<(&'static str, &'static str)>);

#[rustfmt::skip]
const ANYWHERE: &[Variation] = &[
    ("clean", |_| {}, None),
    ("CRLF", |s| s.line_end = "\r\n", None),
    ("CR", |s| s.line_end = "\r", None),
    ("no last line end", |s| s.below = "", None),
    ("blank lines", |s| (s.above, s.below) = ("\n", "\n\n \n"), None),
    ("byte order mark", |s| s.above = "\u{FEFF}", None),
    ("UTF-16", |s| { s.above = "\u{FEFF}"; s.encode = Some(utf16) }, None),
    ("UTF-16 without a mark", |s| s.encode = Some(utf16), Some(("UTF-16", "encoding='utf-16le'"))),
    ("Windows-1252", |s| s.encode = Some(|text| text.chars().map(|c| c as u8).collect()), Some(("is not UTF-8", "encoding='windows-1252'"))),
    ("upper-case extension", |s| s.extension.make_ascii_uppercase(), None),
    ("no extension", |s| s.extension = "dat".into(), None),
    ("upper-case names", |s| s.rows[0].iter_mut().for_each(|name| name.make_ascii_uppercase()), None),
    ("blanks after names", |s| s.rows[0].iter_mut().for_each(|name| name.push(' ')), None),
    ("columns reversed", |s| s.rows.iter_mut().for_each(|row| row.reverse()), None),
    ("blanks after separators", |s| s.padding = " ", None),
    ("dotted dates", |s| s.days("%d.%m.%Y"), None),
    ("American dates", |s| s.days("%-m/%-d/%Y"), None),
    ("short American dates", |s| s.days("%-m/%-d/%y"), None),
    ("British dates", |s| s.days("%d/%m/%Y"), None),
    ("slashed dates", |s| s.days("%Y/%m/%d"), None),
    ("named months", |s| s.days("%d-%b-%Y"), None),
    ("named months first", |s| s.days("%b %-d, %Y"), None),
    ("long dates", |s| s.days("%A, %-d %B %Y"), None),
    ("Japanese dates", |s| s.days("%Y年%-m月%-d日"), None),
    ("short British dates", |s| s.days("%d/%m/%y"), Some(("nothing tells", "date_format='dd/MM/yy'"))),
    ("ISO times", |s| s.times("%FT%TZ", 0), None),
    ("offsets", |s| s.times("%FT%T.000+02:00", 2), None),
    ("bare offsets", |s| s.times("%F %T -0500", -5), None),
    ("afternoons", |s| s.times("%-m/%-d/%Y %-I:%M:%S %p", 0), None),
    ("thousands", |s| { s.set(AMOUNT, ["1,200.50", "2.50", "-17.25", "1,234,567.75"]); s.set(QTY, ["3", "1,200", "", "7"]) }, None),
    ("decimal commas", |s| s.set(AMOUNT, ["1.200,5", "2,50", "-17,25", "1.234.567,75"]), None),
    ("French numbers", |s| s.set(AMOUNT, ["1\u{202f}200,5 €", "2,5 €", "−17,25 €", "1\u{202f}234\u{202f}567,75 €"]), None),
    ("Swiss numbers", |s| s.set(AMOUNT, ["1'200.5", "2.5", "17.25-", "1'234'567.75"]), None),
    ("accountants", |s| s.set(AMOUNT, ["$1,200.50 ", " $2.50", "($17.25)", "$12,34,567.75"]), None),
    ("percent", |s| s.set(AMOUNT, ["120050%", "250 %", "-1725%", "123456775%"]), None),
    ("exponents", |s| s.set(AMOUNT, ["1.2005E3", "2.5e0", "-1.725E+01", "1.23456775e6"]), None),
    ("n/a", |s| s.set(QTY, ["3", "1200", "n/a", "7"]), None),
    ("NULL", |s| s.set(QTY, ["3", "1200", "NULL", "7"]), None),
];

#[rustfmt::skip]
const DELIMITED: &[Variation] = &[
    ("semicolons", |s| s.delimiter = ";", None),
    ("tabs", |s| s.delimiter = "\t", None),
    ("bars", |s| s.delimiter = "|", None),
    ("sep=", |s| (s.delimiter, s.above) = (";", "sep=,\n"), None),
    ("all quoted", |s| s.quotes_all = true, None),
    ("all quoted and padded", |s| (s.quotes_all, s.padding) = (true, " "), None),
    ("backslashes", |s| s.escapes_by_backslash = true, None),
    ("trailing separators", |s| s.trailer = ",,", None),
    ("separator rows", |s| s.below = "\n,,,,,,\n,,,,,,\n", None),
    ("title", |s| s.above = "Sales report\n\n", None),
    ("title in a full row", |s| s.above = "Sales report,,,,,,\n,,,,,,\n", None),
    ("export details", |s| s.above = "Made by,Ann\nOn,2024-01-31\n\n", None),
    ("groups above names", |s| s.above = "who,,when,,what,how many,\n", None),
    ("title and groups", |s| s.above = ",Sales\n\nwho,,,,what,,\n", None),
    ("one unit", |s| s.rows.insert(1, Vec::from(["", "", "", "", "$", "-", ""].map(String::from))), Some(("second row of the header", "header=2"))),
    ("units", |s| s.rows.insert(1, Vec::from(["", "", "", "", "EUR", "pcs", ""].map(String::from))), Some(("second row of the header", "header=2"))),
    ("header repeated", |s| s.rows.insert(3, s.rows[0].clone()), None),
    ("total", |s| s.below = "\nTotal,,,,1235753.5,1210,\n", Some(("looks like a total", "footer=1"))),
    ("note", |s| s.below = "\n\nSource: the shop,,,,,,\n", Some(("looks like a note", "footer=1"))),
    ("short row", |s| _ = s.rows[4].pop(), Some(("has 6 field(s)", "ragged=true"))),
    ("padded cells", |s| s.set(QTY, ["   3", "1200", "    ", "   7"]), None),
    ("Hive's NULL", |s| s.rows[4][NAME] = "\\N".into(), None),
    ("Excel's booleans", |s| s.set(OK, ["TRUE", "False", "WAHR", ""]), None),
    ("German numbers", |s| { s.delimiter = ";"; s.set(AMOUNT, ["1200,5", "2,50", "-17,25", "1234567,75"]); s.set(QTY, ["3", "1.200", "", "7"]) }, None),
    ("unclear thousands", |s| { s.set(AMOUNT, ["12005e-1", "25e-1", "-1725e-2", "123456775e-2"]); s.set(QTY, ["3", "1,200", "", "7"]) }, Some(("qty", "decimal='.'"))),
];

#[rustfmt::skip]
const JSON: &[Variation] = &[
    ("array", |s| s.brackets = ["[", ",", "]", ""], None),
    ("pretty array", |s| s.brackets = ["[\n  ", ",\n  ", "\n]", "\n    "], None),
    ("array with a last comma", |s| s.brackets = ["[", ",\n", ",]", ""], None),
    ("pages", |s| s.brackets = ["[", "]\n[", "]", ""], None),
    ("pretty objects", |s| s.brackets = ["", "\n", "", "\n  "], None),
    ("objects on one line", |s| s.brackets = ["", "", "", ""], None),
    ("comment", |s| s.above = "// exported\n", Some(("starts no JSON", "skip=1"))),
];

fn check(extension: &str, own: &[Variation]) {
    let mut faults = Vec::new();
    for block_bytes in ["0", "128"] {
        let mut sandbox = Sandbox::with_settings(&[("skep.file.block.size", block_bytes)]);
        for (number, (name, change, failure)) in ANYWHERE.iter().chain(own).enumerate() {
            let mut saved = Saved {
                extension: extension.into(),
                rows: [HEADER]
                    .iter()
                    .chain(&ROWS)
                    .map(|row| row.map(String::from).into())
                    .collect(),
                delimiter: if extension == "tsv" { "\t" } else { "," },
                line_end: "\n",
                below: "\n",
                brackets: ["", "\n", "", ""],
                ..Saved::default()
            };
            change(&mut saved);
            let text = if extension == "json" { saved.json() } else { saved.delimited() };
            let file = format!("{number}.{}", saved.extension);
            sandbox.write(
                &file,
                saved.encode.map_or_else(|| text.clone().into(), |encode| encode(&text)),
            );
            let mut run = |options: &str| {
                let printed =
                    sandbox.run(&format!("{QUERY} FROM '${{hivevar:TMP}}/{file}' {options}"));
                (
                    printed.lines,
                    printed.failure.map(|failure| failure.error.message).unwrap_or_default(),
                )
            };
            let (mut lines, mut error) = run("");
            if let Some((cause, option)) = failure {
                if !error.contains(cause) || !error.contains(&format!("({option})")) {
                    faults.push(format!("{name}: should fail and advise {option}: {error}"));
                }
                (lines, error) = run(&format!("({option})"));
            }
            if lines != ANSWER {
                faults.push(format!("{name}: {error} {lines:?}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn every_csv() {
    check("csv", DELIMITED);
}

fn every_tsv() {
    check("tsv", DELIMITED);
}

fn every_json() {
    check("json", JSON);
}
