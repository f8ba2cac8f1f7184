//! Beeline's command line. Its rules are those of Java's Commons CLI, which no library here has:
//! `-e` and `-i` take every word up to the next flag, `-p` may lack its value, and a value loses a
//! pair of double quotes around it.

use std::ffi::{OsStr, OsString};
use std::iter::Peekable;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use jiff::civil::DateTime;

use super::preferences;
use crate::output::Format;
use crate::{Error, Result};

pub const USAGE: &str = "\
Usage: beeline -u jdbc:hive2:// [OPTIONS]

This is skep, with Beeline's command line. The URL jdbc:hive2:// runs statements in this process,
and one with a host runs them on that server.

  -u URL                   jdbc:hive2://[HOST:PORT]/[DATABASE][?SETTING=VALUE;...][#NAME=VALUE;...]
  -c NAME                  Take the URL of that name from beeline-site.xml
  -r                       Take the URL that !save kept
  --property-file FILE     Take the URL from a file's `url=`
  -n USER                  Log in to a server as this user
  -p [PASSWORD], -w FILE   With this password, one that is asked for, or that in the file
  -d DRIVER, -a TYPE       Are accepted, and have no effect
  -e SQL                   Run these statements (repeatable)
  -f FILE                  Run this script
  -i FILE                  Run this script on connecting (repeatable)
  --hiveconf KEY=VALUE     Set a setting (repeatable)
  --hivevar NAME=VALUE     Set a variable for ${NAME} (repeatable)
  --mount PREFIX=FOLDER    Map a URI, a path or jdbc:hive2://HOST:PORT to a local folder (repeatable)
  --check                  Report the mistakes that show without data, and run nothing
  --ephemeral              Use an empty warehouse, and change no existing file
  --now TIME               Fix the clock
  -h, --help; --version

These are shown with their defaults, and !set changes them too:
";

#[derive(Default)]
pub struct Arguments {
    pub url: Option<String>,
    pub url_name: Option<String>,
    pub reconnect: bool,
    pub property_file: Option<PathBuf>,
    pub password_file: Option<PathBuf>,
    pub asks_for_password: bool,
    pub commands: Vec<OsString>,
    pub script: Option<PathBuf>,
    pub init: Vec<PathBuf>,
    pub session: SessionFlags,
    /// The flags of the form `--name=value`.
    pub preferences: Vec<(String, String)>,
    pub help: bool,
    pub version: bool,
}

/// How a session starts.
#[derive(Default)]
pub struct SessionFlags {
    /// The statements come from `-e` or `-f`, and not from standard input.
    pub has_scripts: bool,
    pub user: Option<String>,
    pub password: Option<String>,
    pub settings: Vec<(String, String)>,
    pub variables: Vec<(String, String)>,
    pub mounts: Vec<String>,
    pub check: bool,
    pub ephemeral: bool,
    pub now: Option<DateTime>,
}

struct Words<'a> {
    rest: Peekable<std::slice::Iter<'a, OsString>>,
    flag: String,
    /// The value that is written in one word with the flag.
    attached: Option<OsString>,
}

/// The flags that may have one dash before a whole word.
const LONG_FLAGS: [&str; 7] =
    ["hiveconf", "hivevar", "help", "version", "property-file", "password-file", "reconnect"];

impl Arguments {
    /// No message holds a value, which might be a password.
    pub fn parse(words: &[OsString]) -> Result<Self> {
        let mut all = Self::default();
        let mut words =
            Words { rest: words.iter().peekable(), flag: String::new(), attached: None };
        while words.next_flag() {
            match words.flag.clone().as_str() {
                "-u" => all.url = Some(words.text()?),
                "-c" => all.url_name = Some(words.text()?),
                "-r" | "--reconnect" => all.reconnect = true,
                "--property-file" => all.property_file = Some(words.value()?.into()),
                "-w" | "--password-file" => all.password_file = Some(words.value()?.into()),
                "-n" => all.session.user = words.optional_text(),
                "-p" => {
                    all.session.password = words.optional_text();
                    all.asks_for_password = all.session.password.is_none();
                }
                "-d" | "-a" => _ = words.optional_value(),
                "-e" => all.commands.extend(words.values()?),
                "-i" => all.init.extend(words.values()?.into_iter().map(PathBuf::from)),
                "-f" if all.script.is_some() => return Err(words.wrong("can be given only once")),
                "-f" => all.script = Some(words.value()?.into()),
                "--hiveconf" => all.session.settings.push(words.pair()?),
                "--hivevar" => all.session.variables.push(words.pair()?),
                "--mount" => all.session.mounts.push(words.text()?),
                "--check" => all.session.check = true,
                "--ephemeral" => all.session.ephemeral = true,
                "--now" => {
                    let time = words.text()?.parse();
                    all.session.now = Some(time.map_err(|_| words.wrong("needs a date and time"))?);
                }
                "-h" | "--help" => all.help = true,
                "--version" => all.version = true,
                flag => match flag.strip_prefix("--") {
                    Some(name) => all.preferences.push((name.into(), words.preference(name))),
                    None => return Err(Error::semantic(format!("Unrecognized option: {flag}"))),
                },
            }
        }
        Ok(all)
    }
}

impl Words<'_> {
    fn optional_text(&mut self) -> Option<String> {
        self.optional_value().map(|value| value.to_string_lossy().into())
    }

    /// Words that follow no flag are passed over: Beeline's help puts a user and a password there.
    fn next_flag(&mut self) -> bool {
        let Some(word) = self.rest.find(|word| word.len() > 1 && word.as_bytes()[0] == b'-') else {
            return false;
        };
        let text = word.to_string_lossy();
        let name = text.split('=').next().unwrap_or_default();
        let (flag, skipped) = match name.starts_with("--") || LONG_FLAGS.contains(&&name[1..]) {
            true => (format!("--{}", name.trim_start_matches('-')), name.len() + 1),
            false => (text.chars().take(2).collect(), 2),
        };
        let attached = word.as_bytes().get(skipped..).filter(|v| skipped > 2 || !v.is_empty());
        (self.flag, self.attached) = (flag, attached.map(|value| OsStr::from_bytes(value).into()));
        true
    }

    fn wrong(&self, what: &str) -> Error {
        Error::semantic(format!("{} {what}", self.flag))
    }

    fn optional_value(&mut self) -> Option<OsString> {
        let value = self.attached.take().or_else(|| self.rest.next_if(|w| !is_flag(w)).cloned())?;
        Some(match value.as_bytes() {
            [b'"', inside @ .., b'"'] if !inside.contains(&b'"') => {
                OsStr::from_bytes(inside).into()
            }
            _ => value,
        })
    }

    fn value(&mut self) -> Result<OsString> {
        self.optional_value().ok_or_else(|| self.wrong("needs a value"))
    }

    fn values(&mut self) -> Result<Vec<OsString>> {
        let first = self.value()?;
        // Unlike the first, which may be a comment, these end at a mistyped flag too.
        let more = || self.rest.next_if(|word| !word.as_bytes().starts_with(b"-")).cloned();
        Ok([first].into_iter().chain(std::iter::from_fn(more)).collect())
    }

    fn text(&mut self) -> Result<String> {
        self.value()?.into_string().map_err(|_| self.wrong("needs a value in UTF-8"))
    }

    fn pair(&mut self) -> Result<(String, String)> {
        let text = self.text()?;
        match text.split_once('=') {
            Some((name, value)) => Ok((name.into(), value.into())),
            None => Ok((text, self.text().map_err(|_| self.wrong("needs NAME=VALUE"))?)),
        }
    }

    fn preference(&mut self, name: &str) -> String {
        let is_value = |word: &&OsString| match word.to_str().unwrap_or_default() {
            "true" | "false" => true,
            word => name.eq_ignore_ascii_case("outputformat") && Format::named(word).is_some(),
        };
        let value = self.attached.take().or_else(|| self.rest.next_if(is_value).cloned());
        value.map_or("true".into(), |value| dequoted(&value.to_string_lossy()).into())
    }
}

/// A value may start with a dash too, as a password or a comment may.
fn is_flag(word: &OsStr) -> bool {
    let name = word.to_str().and_then(|word| word.split('=').next()).unwrap_or_default();
    let is_long = |name: &str| LONG_FLAGS.contains(&name);
    match (name.strip_prefix("--"), name.strip_prefix('-')) {
        (Some(name), _) => {
            let own = ["mount", "check", "ephemeral", "now"];
            is_long(name) || own.contains(&name) || preferences::is_known(name)
        }
        (_, Some(name)) => is_long(name) || (word.len() == 2 && "ucrwnpdaeifh".contains(name)),
        _ => false,
    }
}

/// Without the quotes around it.
pub fn dequoted(word: &str) -> &str {
    let inside = |quote| word.strip_prefix(quote)?.strip_suffix(quote);
    inside('\'').or_else(|| inside('"')).unwrap_or(word)
}
