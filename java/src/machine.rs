//! A running JVM, with its channels and its part of the memory budget.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread::ThreadId;

use parking_lot::Mutex;
use skep_types::cache::Caches;
use skep_types::{Error, QueryContext, Result};
use tempfile::TempDir;

use crate::bridge;
use crate::channel::{Channel, Watch};
use crate::installation::Installation;
use crate::message::Message;
use crate::process::{self, Process};
use crate::settings::{LOG, OPTIONS, heap_megabytes};

/// Older jars look into these by reflection, which Java 16 began to refuse.
const OPENED_PACKAGES: [&str; 9] = [
    "java.io",
    "java.lang",
    "java.lang.reflect",
    "java.net",
    "java.nio",
    "java.text",
    "java.util",
    "java.util.concurrent",
    "sun.nio.ch",
];

/// All that a JVM starts with. A statement that needs another launch gets another JVM.
#[derive(Clone, PartialEq)]
pub struct Launch {
    installation: Installation,
    pub heap_megabytes: u64,
    options: String,
    log: String,
    /// What `ADD FILE` added, with the version of each, since a class may have read it for good.
    files: Vec<(PathBuf, String)>,
}

impl Launch {
    pub fn new(files: &[PathBuf], context: &QueryContext) -> Result<Self> {
        Ok(Self {
            installation: Installation::find(context)?,
            heap_megabytes: heap_megabytes(&context.settings),
            options: context.settings.text(&OPTIONS).into(),
            log: context.settings.text(&LOG).into(),
            files: files.iter().map(|file| (file.clone(), process::version_of(file))).collect(),
        })
    }

    fn command(&self, classes: &Path, folder: &Path, context: &QueryContext) -> Command {
        let mut command = process::java(&self.installation.java, &context.host);
        command.args(["-XX:+IgnoreUnrecognizedVMOptions", "-XX:-UsePerfData"]);
        command
            .args(OPENED_PACKAGES.map(|name| format!("--add-opens=java.base/{name}=ALL-UNNAMED")));
        // A young generation that grew would cost more in page faults than it saves in collections.
        let most = self.heap_megabytes;
        let young = (16 * skep_dag::settings::cores() as u64).min(most / 3);
        let sizes = [("Xmx", most), ("Xms", most.min(young + 32)), ("Xmn", young)];
        command.args(sizes.map(|(option, megabytes)| format!("-{option}{megabytes}m")));
        if !self.options.split_whitespace().any(|o| o.starts_with("-XX:+Use") && o.ends_with("GC"))
        {
            command.arg("-XX:+UseParallelGC");
        }
        command.args(["-XX:-OmitStackTraceInFastThrow", "-Dfile.encoding=UTF-8"]);
        command.arg("-Dorg.apache.commons.logging.Log=org.apache.commons.logging.impl.NoOpLog");
        command.arg(format!("-XX:ErrorFile={}/crash.log", folder.display()));
        command
            .args(context.host.time_zone.iana_name().map(|zone| format!("-Duser.timezone={zone}")));
        command.args(self.options.split_whitespace()).arg("-cp").arg(classes).arg("skep.Launcher");
        command
    }
}

pub struct Machine {
    pub launch: Launch,
    process: Mutex<Process>,
    /// Private, and removed when the process ends.
    folder: TempDir,
    /// Its working folder, where that is one of links to added files.
    links: Option<PathBuf>,
    by_thread: Mutex<HashMap<ThreadId, Arc<Mutex<Channel>>>>,
    spare: Mutex<Vec<Channel>>,
    instances: AtomicU32,
    /// Why it has ended.
    loss: OnceLock<Error>,
    budget: Arc<Caches>,
    heap_bytes: AtomicUsize,
}

impl Machine {
    /// Unless it `has_files`, it works in the session's folder.
    pub fn start(launch: Launch, has_files: bool, context: &QueryContext) -> Result<Self> {
        let host = &context.host;
        let folder = private_folder("skep-jvm-", &host.temp_folder)?;
        let classes = bridge::classes(&launch.installation, folder.path(), context)?;
        let links = has_files.then(|| folder.path().join("files"));
        if let Some(links) = &links {
            std::fs::create_dir(links).map_err(|cause| Error::file("create", links, cause))?;
        }
        let mut command = launch.command(&classes, folder.path(), context);
        command.current_dir(
            links.as_ref().or(host.working_folder.as_ref()).map_or(folder.path(), |f| f),
        );
        let log = (!launch.log.is_empty()).then(|| {
            let path = host.absolute(Path::new(&launch.log))?;
            let opened = File::options().create(true).append(true).open(&path);
            opened.map_err(|cause| Error::file("write", &path, cause))
        });
        let mut process = Process::start(command, folder.path(), log.transpose()?)?;
        let mut orders = Message::default();
        orders.count(1 + launch.installation.class_path.len());
        for path in [&classes].into_iter().chain(&launch.installation.class_path) {
            orders.text(path.as_os_str().as_encoded_bytes());
        }
        process.tell(orders.content());
        let (by_thread, spare, instances, loss, heap_bytes) = Default::default();
        let (process, budget) = (Mutex::new(process), context.caches.clone());
        Ok(Self {
            launch,
            process,
            folder,
            links,
            by_thread,
            spare,
            instances,
            loss,
            budget,
            heap_bytes,
        })
    }

    pub fn links(&self) -> Option<&Path> {
        self.links.as_deref()
    }

    /// Makes a file known by its bare name, as Hadoop does for a task.
    pub fn link(&self, file: &Path) -> Result<()> {
        let (Some(links), Some(name)) = (&self.links, file.file_name()) else { return Ok(()) };
        let link = links.join(name);
        if link.read_link().is_ok_and(|target| target == file) {
            return Ok(());
        }
        _ = std::fs::remove_file(&link);
        std::os::unix::fs::symlink(file, &link).map_err(|cause| Error::file("link", file, cause))
    }

    pub fn next_id(&self) -> usize {
        self.instances.fetch_add(1, Relaxed) as usize
    }

    /// The channel that all of this thread's instances share.
    pub fn channel(&self, watch: Watch) -> Result<Arc<Mutex<Channel>>> {
        let thread = std::thread::current().id();
        if let Some(channel) = self.by_thread.lock().get(&thread) {
            return Ok(channel.clone());
        }
        let channel = Arc::new(Mutex::new(self.own_channel(watch)?));
        let mut all = self.by_thread.lock();
        // Threads that plan statements come and go.
        if all.len() > 4 * skep_dag::settings::cores() + 16 {
            all.retain(|_, channel| Arc::strong_count(channel) > 1);
        }
        all.insert(thread, channel.clone());
        Ok(channel)
    }

    /// A channel for one instance, whose replies may be left waiting.
    pub fn own_channel(&self, watch: Watch) -> Result<Channel> {
        if let Some(channel) = self.spare.lock().pop() {
            return Ok(channel);
        }
        // A lost JVM has no folder.
        let or_loss = |error| self.loss.get().cloned().unwrap_or(error);
        let pipes = private_folder("pipes-", self.folder.path()).map_err(or_loss)?;
        let mut channel = Channel::create(pipes.path()).map_err(or_loss)?;
        let mut order = Message::default();
        self.process.lock().tell(order.text(pipes.path().as_os_str().as_encoded_bytes()).content());
        channel.receive(watch)?;
        Ok(channel)
    }

    pub fn give_back(&self, channel: Channel) {
        self.spare.lock().push(channel);
    }

    /// Makes the budget follow the heap. Once the JVM is lost, that is empty.
    pub fn note_heap(&self, bytes: usize) {
        let bytes = if self.loss.get().is_some() { 0 } else { bytes };
        if self.heap_bytes.load(Relaxed) != bytes {
            self.budget.charge(bytes);
            self.budget.take_back(self.heap_bytes.swap(bytes, Relaxed));
        }
    }

    /// Ends the JVM. All that use it fail with the first `error` that was given.
    pub fn lose(&self, error: Error) -> Error {
        let first = self.loss.get_or_init(|| error).clone();
        self.end();
        first
    }

    /// The folder goes first: once the guard is killed, nobody would remove it if skep then exited.
    fn end(&self) {
        _ = std::fs::remove_dir_all(self.folder.path());
        self.process.lock().kill();
        self.note_heap(0);
    }

    pub fn check(&self) -> Result<()> {
        self.loss.get().cloned().map_or(Ok(()), Err)
    }

    /// How the JVM has ended, if it has.
    pub fn ending(&self) -> Option<String> {
        let mut process = self.process.lock();
        let status = process.status()?;
        Some(match process.last_words() {
            words if words.is_empty() => format!("the JVM ended ({status})"),
            words => format!("the JVM ended ({status}) after printing: {words}"),
        })
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.end();
    }
}

pub fn private_folder(prefix: &str, parent: &Path) -> Result<TempDir> {
    let only_mine = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let made = tempfile::Builder::new().prefix(prefix).permissions(only_mine).tempdir_in(parent);
    made.map_err(|cause| Error::file("use", parent, cause))
}
