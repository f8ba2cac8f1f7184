//! A throw-away folder, with a session or the `skep` command working in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use jiff::tz::TimeZone;
use skep::settings::PRINT_HEADER;
use skep::{
    Batch, Client, Engine, Failure, Field, Host, Options, Policy, QueryContext, Report, RowSink,
    Script, Session,
};
use skep_types::Value;
use skep_types::text::printer;
use tempfile::TempDir;

use super::{ROOT, SKEP};

pub struct Sandbox {
    session: Session,
    folder: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        Self::with_settings(&[])
    }

    pub fn with_settings(settings: &[(&str, &str)]) -> Self {
        let folder = TempDir::with_prefix("skep-test-").unwrap();
        fs::create_dir(folder.path().join("tmp")).unwrap();
        let settings = [&[("hive.local.time.zone", "UTC")], settings].concat();
        let options = options(folder.path(), &settings);
        let session = Session::open(&Engine::default(), host(), Policy::unrestricted(), options);
        Self { session: session.unwrap(), folder }
    }

    /// Its own session too takes relative paths to be in [`Self::tmp`], and not in the repository.
    pub fn working_in_tmp() -> Self {
        let mut sandbox = Self::new();
        let host = Host { working_folder: Some(sandbox.tmp()), ..host() };
        let utc = [("hive.local.time.zone", "UTC")];
        sandbox.session =
            sandbox.session_on(&Engine::default(), host, Policy::unrestricted(), &utc);
        sandbox
    }

    /// Another session on the same warehouse.
    pub fn session_on(
        &self,
        engine: &Engine,
        host: Host,
        policy: Policy,
        settings: &[(&str, &str)],
    ) -> Session {
        Session::open(engine, host, policy, options(self.folder.path(), settings)).unwrap()
    }

    /// `${hivevar:TMP}`, which is also the working and the home directory of a command.
    pub fn tmp(&self) -> PathBuf {
        self.folder.path().join("tmp")
    }

    pub fn warehouse(&self) -> PathBuf {
        self.folder.path().join("warehouse")
    }

    /// Leaves the folder behind, and gives the warehouse.
    pub fn keep(&mut self) -> PathBuf {
        self.folder.disable_cleanup(true);
        self.warehouse()
    }

    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        self.session.cancel_flag()
    }

    /// Writes a file under [`Self::tmp`], with its folders.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.tmp().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Runs a script in the session.
    pub fn run(&mut self, script: &str) -> Printed {
        let mut printed = printed_by(&mut self.session, script);
        for text in printed.lines.iter_mut().chain(&mut printed.warnings) {
            *text = text.replace(self.tmp().to_str().unwrap(), "$TMP");
            *text = text.replace(self.warehouse().to_str().unwrap(), "$WAREHOUSE");
        }
        printed
    }

    /// The rows that a script gives, which are exact where their text would not be.
    pub fn values(&mut self, script: &str) -> skep::Result<Vec<Vec<Value>>> {
        let mut recorder = Recorder { values: Some(Vec::new()), ..Recorder::default() };
        self.session.run(&Script::new("test", script), &mut recorder)?;
        recorder.failure.map_or(Ok(recorder.values.unwrap()), |failure| Err(failure.error))
    }

    /// The lines that a script prints. It must succeed.
    #[track_caller]
    pub fn lines(&mut self, script: &str) -> Vec<String> {
        let printed = self.run(script);
        assert!(printed.failure.is_none(), "{script}\n{}", printed.failure.unwrap());
        printed.lines
    }

    /// A program that sees nothing of the user's configuration.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        let folder = Path::new(SKEP).parent().unwrap().display();
        let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
        command.env_clear().env("PATH", path).env("HOME", self.tmp()).env("TZ", "UTC");
        command.current_dir(self.tmp()).stdin(Stdio::null());
        command
    }

    /// The `skep` command, on the session's warehouse.
    pub fn skep(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(SKEP);
        let warehouse = format!("hive.metastore.warehouse.dir={}", self.warehouse().display());
        command.args(["--hiveconf", &warehouse]).args(arguments);
        command
    }
}

/// This process, on a machine in UTC.
fn host() -> Host {
    Host { time_zone: TimeZone::UTC, ..skep::process_host() }
}

fn options(folder: &Path, settings: &[(&str, &str)]) -> Options {
    let [tmp, warehouse] = ["tmp", "warehouse"].map(|name| folder.join(name).display().to_string());
    let own = [("hive.metastore.warehouse.dir", &*warehouse)];
    Options {
        settings: own
            .iter()
            .chain(settings)
            .map(|&(key, value)| (key.into(), value.into()))
            .collect(),
        variables: vec![("TMP".into(), tmp), ("DATA".into(), format!("{ROOT}/testdata"))],
        now: Some(jiff::civil::date(2024, 1, 31).at(12, 0, 0, 0)),
        ..Options::default()
    }
}

pub fn printed_by(session: &mut Session, script: &str) -> Printed {
    let mut recorder = Recorder::default();
    session.run(&Script::new("test", script), &mut recorder).unwrap();
    let text = String::from_utf8_lossy(&recorder.text);
    let lines = text.split_terminator('\n').map(String::from).collect();
    Printed { lines, warnings: recorder.warnings, failure: recorder.failure }
}

/// What a script printed, as the command line would.
pub struct Printed {
    pub lines: Vec<String>,
    pub warnings: Vec<String>,
    /// The first.
    pub failure: Option<Failure>,
}

/// What a program that has ended printed.
#[derive(Debug)]
pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().expect("a signal ended it"), stdout, stderr }
    }
}

#[derive(Default)]
struct Recorder {
    text: Vec<u8>,
    /// If it is there, rows go here and not to `text`.
    values: Option<Vec<Vec<Value>>>,
    columns: Vec<Field>,
    zone: Option<TimeZone>,
    warnings: Vec<String>,
    failure: Option<Failure>,
}

impl RowSink for Recorder {
    fn start(&mut self, columns: &[Field], context: &QueryContext) -> skep::Result<()> {
        (self.columns, self.zone) = (columns.to_vec(), Some(context.time_zone.clone()));
        if context.settings.boolean(&PRINT_HEADER) {
            let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
            self.line(names.join("\t").as_bytes())?;
        }
        Ok(())
    }

    fn rows(&mut self, batch: Batch) -> skep::Result<()> {
        assert_eq!(batch.columns.len(), self.columns.len());
        let mut printers = Vec::new();
        for (array, column) in batch.columns.iter().zip(&self.columns) {
            let (found, declared) = (array.data_type(), column.ty.arrow_type());
            assert!(found.equals_datatype(&declared), "{} is {found}, not {declared}", column.name);
            printers.push(printer(array, &column.ty, self.zone.as_ref().unwrap()));
        }
        if let Some(values) = &mut self.values {
            let start = values.len();
            values.resize(start + batch.rows, Vec::new());
            for (array, Field { ty, .. }) in batch.columns.iter().zip(&self.columns) {
                let column = Value::all_from_array(
                    &skep::arrow::compute::cast(array, &ty.carrier_type())?,
                    ty,
                );
                values[start..].iter_mut().zip(column).for_each(|(row, value)| row.push(value));
            }
            return Ok(());
        }
        for row in 0..batch.rows {
            for (index, print) in printers.iter().enumerate() {
                print(row, &mut self.text);
                self.text.push(if index + 1 < printers.len() { b'\t' } else { b'\n' });
            }
        }
        Ok(())
    }
}

impl Client for Recorder {
    fn line(&mut self, line: &[u8]) -> skep::Result<()> {
        self.text.extend([line, b"\n"].concat());
        Ok(())
    }

    fn finished(&mut self, report: &Report) -> skep::Result<()> {
        self.warnings.extend_from_slice(&report.warnings);
        self.failure = self.failure.take().or(report.failure.clone());
        Ok(())
    }
}
