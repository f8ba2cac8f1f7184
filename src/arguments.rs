//! The command line: Hive's flags, Beeline's for output, and skep's own.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{CommandFactory, Parser, ValueEnum, ValueHint};
use jiff::civil::DateTime;

use crate::screen::note;
use crate::secrets;
use crate::settings::{self, OUTPUT_FORMATS};
use crate::site;
use crate::status::BAD_ARGUMENTS;

/// Runs HiveQL on local files, with no JVM and no cluster.
///
/// With neither -e nor -f, skep reads a script from standard input, or on a terminal gives a
/// prompt. As in Hive, a long flag may have one dash. With -u URL, or under the name beeline, skep
/// takes Beeline's command line.
#[derive(Debug, Parser)]
#[command(name = "skep", version, args_override_self = true)]
pub struct Arguments {
    /// Run these statements (repeatable)
    #[arg(short = 'e', value_name = "SQL", allow_hyphen_values = true)]
    pub sql: Vec<OsString>,

    /// Run this script (repeatable)
    #[arg(short = 'f', value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub file: Vec<PathBuf>,

    /// Run this script first, after .skeprc and in place of .hiverc (repeatable)
    #[arg(short = 'i', value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub init: Vec<PathBuf>,

    /// Start in this database
    #[arg(long, value_name = "NAME")]
    pub database: Option<String>,

    /// Set a setting (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    hiveconf: Vec<(String, String)>,

    /// Set a variable for ${NAME} (repeatable)
    #[arg(short = 'd', long, visible_alias = "define", value_name = "NAME=VALUE", value_parser = pair)]
    pub hivevar: Vec<(String, String)>,

    /// Print only rows, warnings and errors
    #[arg(short = 'S', long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", hide_possible_values = true)]
    silent: Option<bool>,

    /// Print each statement before its rows
    #[arg(short = 'v', long)]
    pub verbose: bool,

    /// Map a URI or an absolute path to a local folder (repeatable)
    #[arg(long, value_name = "PREFIX=FOLDER")]
    pub(super) mount: Vec<String>,

    /// Report the mistakes that show without data, and run nothing
    #[arg(long)]
    pub check: bool,

    /// How --check reports
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t, requires = "check")]
    pub check_format: CheckFormat,

    /// With --check: scripts, folders of them or patterns; each script is checked on its own
    #[arg(value_name = "SCRIPT", value_hint = ValueHint::AnyPath)]
    pub scripts: Vec<PathBuf>,

    /// Use an empty warehouse, remove it at the end, and change no existing file
    #[arg(long)]
    pub ephemeral: bool,

    /// Fix the clock, as in '2024-01-31 00:00:00'
    #[arg(long, value_name = "TIME")]
    pub now: Option<DateTime>,

    /// How to print rows
    #[arg(long, value_name = "FORMAT", value_parser = PossibleValuesParser::new(OUTPUT_FORMATS))]
    outputformat: Option<String>,

    /// Whether to print column names
    #[arg(long = "showHeader", value_name = "BOOL", num_args = 0..=1)]
    #[arg(default_missing_value = "true", hide_possible_values = true)]
    show_header: Option<bool>,

    /// What separates columns in the dsv format
    #[arg(long = "delimiterForDSV", value_name = "TEXT")]
    delimiter: Option<String>,

    /// Print a completion script for this shell
    #[arg(long, value_name = "SHELL")]
    pub completions: Option<clap_complete::Shell>,

    /// Print the manual page, in roff
    #[arg(long)]
    pub man: bool,

    #[arg(short = 'H', hide = true)]
    pub hive_help: bool,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum CheckFormat {
    /// For people, on standard error
    #[default]
    Text,
    /// One document, on standard output
    Json,
    /// Annotations for GitHub Actions, on standard output
    Github,
}

impl Arguments {
    /// False if they only ask for a check, or for documentation.
    pub fn runs_statements(&self) -> bool {
        !(self.check || self.man || self.hive_help || self.completions.is_some())
    }

    /// The settings that the flags stand for, to follow those of `hive-site.xml`.
    pub fn append_settings(&self, all: &mut Vec<(String, String)>) {
        all.extend_from_slice(&self.hiveconf);
        site::add_mounts(all, &self.mount);
        let flags = [
            (settings::SILENT, self.silent.map(|silent| silent.to_string())),
            (settings::OUTPUT_FORMAT, self.outputformat.clone()),
            (settings::PRINT_HEADER, self.show_header.map(|shown| shown.to_string())),
            (settings::OUTPUT_DELIMITER, self.delimiter.clone()),
        ];
        all.extend(
            flags.into_iter().filter_map(|(setting, value)| Some((setting.key.into(), value?))),
        );
    }
}

/// With two dashes before each long flag.
fn with_long_flags(words: Vec<OsString>) -> impl Iterator<Item = OsString> {
    let mut after_sql_flag = false;
    words.into_iter().map(move |word| {
        let is_sql = std::mem::replace(&mut after_sql_flag, word == "-e");
        if is_sql { word } else { with_two_dashes(word) }
    })
}

fn with_two_dashes(word: OsString) -> OsString {
    let text = word.to_str().unwrap_or_default();
    let name = text.strip_prefix('-').and_then(|rest| rest.split('=').next()).unwrap_or_default();
    let is_long = || {
        let command = Arguments::command();
        let mut longs = command.get_arguments().filter_map(|a| a.get_long_and_visible_aliases());
        matches!(name, "help" | "version") || longs.any(|names| names.contains(&name))
    };
    if name.len() > 1 && !name.starts_with('-') && is_long() {
        format!("-{text}").into()
    } else {
        word
    }
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it needs a name, '=' and a value")?;
    Ok((name.into(), value.into()))
}

/// The arguments, or the exit status once what is wrong with them has been printed.
pub fn parse_words<C: Parser>(words: Vec<OsString>) -> Result<C, u8> {
    C::try_parse_from(with_long_flags(words)).map_err(|error| {
        if error.use_stderr() {
            note(secrets::scrubbed(error.to_string().trim_end()));
            return BAD_ARGUMENTS;
        }
        _ = error.print();
        0
    })
}
