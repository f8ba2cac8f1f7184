//! Beeline's own options, which `--name=value`, `!set` and `~/.beeline/beeline.properties` set.

use std::fmt::Write;

use skep_functions::NumberPattern;

use crate::output::{Format, Grid, Spelling, Style, Widths};
use crate::settings::{Kind, Setting, Settings};
use crate::{Error, Result};

macro_rules! preferences {
    ($($constant:ident $key:literal $kind:ident $default:literal $description:literal;)*) => {
        $(pub const $constant: Setting = Setting::new($key, Kind::$kind, $default, $description);)*
        const HONOURED: &[Setting] = &[$($constant),*];
    };
}

preferences! {
    OUTPUT_FORMAT "outputformat" Text "table"
        "table, vertical, csv2, tsv2, dsv, csv, tsv, xmlattr, xmlelements, json, jsonfile, box or hive";
    SHOW_HEADER "showHeader" Boolean "true" "Print the names of the columns";
    HEADER_INTERVAL "headerInterval" Integer "100" "A table repeats its header after so many rows";
    DSV_DELIMITER "delimiterForDSV" Text "|" "The character between the values of dsv";
    NULL_AS_EMPTY "nullemptystring" Boolean "false" "Print nothing for NULL";
    ESCAPE_LINE_ENDS "escapeCRLF" Boolean "false" "Print the line ends in a value as \\r and \\n";
    NUMBER_FORMAT "numberFormat" Text "default" "A pattern of Java's DecimalFormat for numbers";
    BYTES_AS_TEXT "convertBinaryArrayToString" Boolean "true" "Print a BINARY as text, not as numbers";
    INCREMENTAL "incremental" Boolean "true" "Start a table before all of its rows are there";
    HELD_ROWS "incrementalBufferRows" Integer "1000" "So many rows at a time set a table's widths";
    WIDEST_COLUMN "maxColumnWidth" Integer "50" "No column of a table is padded to more";
    TRUNCATE "truncateTable" Boolean "false" "Cut the lines of a table at maxWidth";
    LONGEST_LINE "maxWidth" Integer "80" "Where truncateTable cuts";
    COLOUR "color" Boolean "false" "Colour tables";
    SILENT "silent" Boolean "false" "Print only rows, warnings and errors";
    VERBOSE "verbose" Boolean "false" "Also print each -e, and the place of each error";
    SHOW_TIME "showElapsedTime" Boolean "true" "Print each statement's time";
    SHOW_DATABASE "showDbInPrompt" Boolean "false" "Show the current database in the prompt";
    FORCE "force" Boolean "false" "A script goes on after an error";
    DELIMITER "delimiter" Text ";" "What ends a statement";
    TIMEOUT "timeout" Integer "-1" "How many seconds a statement may take";
    ISOLATION "isolation" Text "TRANSACTION_REPEATABLE_READ" "Is printed, and has no effect";
    LAST_URL "lastConnectedUrl" Text "" "What -r connects to; !save keeps it";
}

/// These tune what skep does not have, or change nothing in Hive either.
const WITHOUT_EFFECT: &str = "authType autoCommit autosave entireLineAsCommand fastConnect \
    fetchSize hiveConfVariables hiveVariables historyFile initFiles maxHeight maxHistoryRows \
    scriptFile showNestedErrs showWarnings trimScripts";

#[derive(Default)]
pub struct Preferences(Settings);

impl std::ops::Deref for Preferences {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.0
    }
}

pub fn find(name: &str) -> Option<&'static Setting> {
    HONOURED.iter().find(|preference| preference.key.eq_ignore_ascii_case(name))
}

pub fn is_known(name: &str) -> bool {
    find(name).is_some() || WITHOUT_EFFECT.split(' ').any(|known| known.eq_ignore_ascii_case(name))
}

impl Preferences {
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let wrong = |what: &str| Err(Error::semantic(format!("{name}: {what}")));
        let Some(preference) = find(name) else {
            return if is_known(name) { Ok(()) } else { wrong("there is no such option") };
        };
        let value = match preference.kind {
            // For Beeline, anything else is false.
            Kind::Boolean => {
                let is_true =
                    ["true", "1", "on", "yes"].iter().any(|v| value.eq_ignore_ascii_case(v));
                is_true.to_string()
            }
            _ if !preference.accepts(value) => return wrong("it must be a whole number"),
            _ if value.is_empty() && !preference.default.is_empty() => {
                return wrong("it cannot be empty");
            }
            _ if preference.key == DSV_DELIMITER.key => value.chars().take(1).collect(),
            _ if preference.key == NUMBER_FORMAT.key => {
                NumberPattern::new(value).map(|_| value.into())?
            }
            _ => value.into(),
        };
        self.0.0.insert(preference.key.into(), value);
        Ok(())
    }

    /// Each name, in lower case, with its value.
    pub fn all(&self) -> Vec<(String, &str)> {
        let all = HONOURED.iter().map(|one| (one.key.to_lowercase(), self.text(one)));
        let mut all: Vec<_> = all.collect();
        all.sort();
        all
    }

    pub fn style(&self, format: Format) -> Style {
        let count = |preference| usize::try_from(self.integer(preference)).ok().filter(|n| *n > 0);
        let pattern = Some(self.text(&NUMBER_FORMAT)).filter(|text| *text != NUMBER_FORMAT.default);
        Style {
            format,
            header: self.boolean(&SHOW_HEADER),
            delimiter: self.text(&DSV_DELIMITER).into(),
            quotes: asks_for_quotes(),
            spelling: Spelling {
                as_java: true,
                null_as_empty: self.boolean(&NULL_AS_EMPTY),
                escapes_line_ends: self.boolean(&ESCAPE_LINE_ENDS),
                bytes_as_numbers: !self.boolean(&BYTES_AS_TEXT),
                numbers: pattern.and_then(|pattern| NumberPattern::new(pattern).ok()),
            },
            grid: Grid {
                held_rows: count(&HELD_ROWS)
                    .filter(|_| self.boolean(&INCREMENTAL))
                    .unwrap_or(usize::MAX),
                widths: Widths::Counted,
                widest_column: count(&WIDEST_COLUMN).unwrap_or(0),
                header_interval: count(&HEADER_INTERVAL),
                longest_line: count(&LONGEST_LINE).filter(|_| self.boolean(&TRUNCATE)),
                coloured: self.boolean(&COLOUR),
            },
            box_rows: 0,
        }
    }
}

/// Beeline takes this from a property of its JVM, which Hadoop's scripts set from the environment.
fn asks_for_quotes() -> bool {
    let options = ["HADOOP_CLIENT_OPTS", "HADOOP_OPTS"].map(std::env::var);
    let mut words = options.iter().flatten().flat_map(|options| options.split_whitespace());
    words.any(|word| word.eq_ignore_ascii_case("-Ddisable.quoting.for.sv=false"))
}

/// For `--help`.
pub fn described() -> String {
    let mut text = String::new();
    for Setting { key, default, description, .. } in HONOURED {
        _ = writeln!(text, "  {:<41} {description}", format!("--{key}={default}"));
    }
    text
}
