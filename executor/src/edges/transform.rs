//! TRANSFORM: pipes all rows, in order, through one run of a program.

use std::ffi::OsString;
use std::io::{ErrorKind, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use skep_dag::{Column, Transform};
use skep_formats::{RowDecoder, RowEncoder};
use skep_types::secrets::is_withheld;
use skep_types::settings::Settings;
use skep_types::{Error, Field, HiveType, Host, QueryContext, Result, codes};

use crate::expr::Widening;
use crate::kernels::pick;
use crate::pipeline::{Emit, Flow, Sink, SinkWriter, Units, Yield};
use crate::settings::{NOT_FOR_SCRIPTS, PARTIAL_CONSUMPTION, SCRIPT_WRAPPER};
use crate::step::Step;
use crate::storage::Piece;
use crate::storing::Storing;

/// How much of the end of a failed program's messages is shown.
const MESSAGE_BYTES: usize = 2000;

pub struct TransformSink<'a> {
    spec: &'a Transform,
    inputs: Vec<usize>,
    storing: Storing,
}

impl<'a> TransformSink<'a> {
    pub fn new(spec: &'a Transform, columns: &[Column], step: Arc<Step>) -> Result<Self> {
        let mut widening = Widening::new(columns);
        let inputs = widening.add(step.runtime.compiler(), &spec.inputs)?;
        Ok(Self { spec, inputs, storing: Storing::new(widening, step) })
    }
}

impl<'a> Sink<'a> for TransformSink<'a> {
    fn writer(&self) -> Box<dyn SinkWriter + '_> {
        Box::new(&self.storing)
    }

    fn finish(self: Box<Self>) -> Result<Yield<'a>> {
        let Self { spec, inputs, storing: Storing { step, pile, .. } } = *self;
        // As in Hive, the program does not start without a row.
        let runs =
            Some(pile.into_ordered()).into_iter().filter(|pieces| !pieces.is_empty()).collect();
        Ok(Yield::Rows(Units::of(runs, move |pieces, emit| {
            Program { spec, step: &step }.run(pieces, &inputs, emit)
        })))
    }
}

struct Program<'a> {
    spec: &'a Transform,
    step: &'a Step,
}

impl Program<'_> {
    fn run(&self, pieces: Vec<Piece>, inputs: &[usize], emit: Emit) -> Flow {
        let context = &self.step.runtime.context;
        let encoder = RowEncoder::new(
            &self.spec.input_format,
            &schema(self.spec.inputs.iter().map(|e| &e.ty)),
            context,
        )?;
        let folder = tempfile::tempdir_in(&context.host.temp_folder);
        let folder = folder.map_err(|cause| self.failure(cause))?;
        let mut child = self
            .start(folder.path())
            .map_err(|cause| self.failure(format_args!("cannot start: {cause}")))?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Error::internal("a program has no pipes").into());
        };
        let abandoned = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let feeder = scope.spawn(|| self.feed(stdin, &encoder, pieces, inputs));
            let messages = scope.spawn(|| last_messages(stderr));
            let watcher = scope.spawn(|| self.watch(child, &abandoned));
            let read = (|| {
                let outputs = schema(self.spec.outputs.iter().map(|column| &column.ty));
                let mut decoder =
                    RowDecoder::new(&self.spec.output_format, &outputs, context, stdout)?;
                while let Some(batch) = decoder.next_batch()? {
                    emit(batch.into())?;
                }
                Flow::Ok(())
            })();
            abandoned.store(read.is_err(), Ordering::Relaxed);
            read?;
            let status = joined(watcher).map_err(|cause| self.failure(cause))?;
            self.step.runtime.check()?;
            if !status.success() {
                return Err(self
                    .failure(format_args!("ended with {status}. {}", joined(messages)))
                    .into());
            }
            Ok(joined(feeder)?)
        })
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Error {
        Error::execution(format!("the program `{}`: {cause}", self.spec.command).trim_end())
            .with_code(codes::SCRIPT_CLOSING_ERROR)
    }

    /// Runs it in `folder`, beside links to the added files.
    fn start(&self, folder: &Path) -> std::io::Result<Child> {
        for file in &self.spec.files {
            let link = folder.join(file.file_name().unwrap_or_default());
            if !link.exists() {
                std::os::unix::fs::symlink(file, link)?;
            }
        }
        let QueryContext { settings, host, .. } = &*self.step.runtime.context;
        let (wrapper, own) = (words(settings.text(&SCRIPT_WRAPPER)), words(&self.spec.command));
        let located = |words: Vec<&str>| {
            let mut words: Vec<_> = words.into_iter().map(OsString::from).collect();
            if let Some(program) = words.first_mut().filter(|word| folder.join(word).is_file()) {
                *program = folder.join(&program).into();
            }
            words
        };
        let words = [located(wrapper), located(own)].concat();
        let (program, arguments) = words.split_first().ok_or(ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        command.args(arguments).env_clear().envs(environment(settings, host)).current_dir(folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        std::os::unix::process::CommandExt::process_group(&mut command, 0).spawn()
    }

    fn feed(
        &self,
        mut stdin: ChildStdin,
        encoder: &RowEncoder,
        pieces: Vec<Piece>,
        inputs: &[usize],
    ) -> Result<()> {
        let mut bytes = Vec::new();
        for piece in pieces {
            bytes.clear();
            encoder.encode(&pick(&piece.take()?.0, inputs), &mut bytes)?;
            if stdin.write_all(&bytes).is_err() {
                if self.step.runtime.context.settings.boolean(&PARTIAL_CONSUMPTION) {
                    break;
                }
                let key = PARTIAL_CONSUMPTION.key;
                return Err(self.failure(format_args!(
                    "ended before reading all rows; set {key}=true to allow that"
                )));
            }
        }
        Ok(())
    }

    /// Waits for the program, and ends it and its children if its rows are no longer wanted.
    fn watch(&self, mut child: Child, abandoned: &AtomicBool) -> std::io::Result<ExitStatus> {
        let mut pause = Duration::from_micros(200);
        loop {
            if abandoned.load(Ordering::Relaxed) || self.step.runtime.check().is_err() {
                // SAFETY: the group is the program's own, and lasts until it is waited for.
                unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
                return child.wait();
            }
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            std::thread::sleep(pause);
            pause = (2 * pause).min(Duration::from_millis(20));
        }
    }
}

/// The session's variables and, as in Hive, the settings; but no secret.
fn environment(settings: &Settings, host: &Host) -> impl Iterator<Item = (OsString, OsString)> {
    let inherited = host.variables.clone().into_iter().filter(|(name, value)| {
        !is_withheld(&format!("env:{}", name.display()), &value.to_string_lossy(), settings)
    });
    let passed = settings.0.iter().filter(|(key, value)| {
        !is_withheld(key, value, settings) && !settings.lists(&NOT_FOR_SCRIPTS, key)
    });
    let name = |key: &str| key.replace(|c: char| !c.is_ascii_alphanumeric(), "_").into();
    inherited.chain(passed.map(move |(key, value)| (name(key), value.into())))
}

fn joined<T>(thread: std::thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn schema<'a>(types: impl Iterator<Item = &'a HiveType>) -> Vec<Field> {
    types.enumerate().map(|(index, ty)| Field::new(format!("_col{index}"), ty.clone())).collect()
}

/// Hive's splitting: at spaces outside quotes, and at every quote that opens or closes. No shell.
fn words(mut command: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while !command.is_empty() {
        let word;
        (word, command) = match command.chars().next() {
            Some(quote @ ('\'' | '"')) => {
                command[1..].split_once(quote).unwrap_or((&command[1..], ""))
            }
            Some(' ') => ("", &command[1..]),
            _ => command.split_at(command.find([' ', '\'', '"']).unwrap_or(command.len())),
        };
        words.extend(Some(word).filter(|word| !word.is_empty()));
    }
    words
}

fn last_messages(mut stderr: impl Read) -> String {
    let (mut kept, mut block) = (Vec::new(), [0; 4096]);
    while let Ok(count @ 1..) = stderr.read(&mut block) {
        kept.extend(&block[..count]);
        kept.drain(..kept.len().saturating_sub(MESSAGE_BYTES));
    }
    String::from_utf8_lossy(&kept).into_owned()
}
