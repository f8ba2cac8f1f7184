//! HDFS, through its NameNodes' and DataNodes' own protocols.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};
use skep_types::settings::Settings;
use skep_types::{DataFile, Error, Host, Location, Result};

use crate::remote::{Fetch, Remote, Upload, replaced};
use crate::runtime::{RUNTIME, wait};
use crate::settings::{timeout, variable};
use crate::watchdog::Watchdog;
use crate::{Entry, Status};

const REOPENINGS: usize = 5;
const NO_FOLDER: &str = "/nonexistent";
const KERBEROS: &str = "HDFS with Kerberos";

// The Java classes of exceptions.
const ACCESS_DENIED: &str = "org.apache.hadoop.security.AccessControlException";
const NOT_REPLICATED_YET: &str = "org.apache.hadoop.hdfs.server.namenode.NotReplicatedYetException";

#[derive(Clone, PartialEq)]
pub(crate) struct Config {
    authority: String,
    /// They come before those in the folder's files.
    options: BTreeMap<String, String>,
    folder: String,
    user: String,
    patience: Duration,
}

pub(crate) struct Cluster {
    client: Client,
    pub watchdog: Watchdog,
}

#[derive(Clone)]
pub(crate) struct Hdfs {
    pub cluster: Arc<Cluster>,
    pub cancelled: Arc<AtomicBool>,
}

impl Config {
    pub fn new(authority: &str, settings: &Settings, host: &Host) -> Result<Self> {
        let is_wanted = |key: &str| {
            ["dfs.", "ipc.", "hadoop.security.", "fs.permissions."]
                .iter()
                .any(|p| key.starts_with(p))
        };
        let mut options = settings.0.clone();
        options.retain(|key, _| is_wanted(key));
        let security = options.get("hadoop.security.authentication");
        if security.is_some_and(|method| !method.eq_ignore_ascii_case("simple")) {
            return Err(Error::unsupported(KERBEROS));
        }
        // There must be time to try a second NameNode.
        let patience = timeout(settings);
        let connect = options.entry("ipc.client.connect.timeout".into());
        connect.or_insert((patience / 3).as_millis().to_string());
        let variable = |name| variable(settings, host, name);
        let user = variable("HADOOP_USER_NAME").unwrap_or_else(|| host.user.clone());
        let installed = || Some(variable("HADOOP_HOME")? + "/etc/hadoop");
        // Without a folder, the client would look at the process's variables.
        let folder = variable("HADOOP_CONF_DIR").or_else(installed).unwrap_or(NO_FOLDER.into());
        let folder = host.absolute(folder.as_ref())?.display().to_string();
        Ok(Self { authority: authority.into(), options, folder, user, patience })
    }
}

impl Cluster {
    pub fn new(config: &Config) -> Result<Self> {
        let build = |authority: &str| {
            let builder = ClientBuilder::new().with_url(format!("hdfs://{authority}"));
            let builder = builder.with_config(config.options.clone());
            let builder = builder.with_io_runtime(RUNTIME.handle().clone());
            let builder = builder.with_config_dir(&config.folder).with_user(&config.user);
            builder.build().map(|client| (client, format!("HDFS at {authority}")))
        };
        let authority = &config.authority;
        // A name without a port is that of a name service, or else of a host with the usual port.
        let built = build(authority).or_else(|error| match authority.contains(':') {
            true => Err(error),
            false => build(&format!("{authority}:8020")),
        });
        let (client, name) = built.map_err(|error| Error::execution(error.to_string()))?;
        Ok(Self { client, watchdog: Watchdog::new(name, config.patience) })
    }

    /// Gives `None` if the file is missing.
    async fn find<T>(
        &self,
        work: impl Future<Output = hdfs_native::Result<T>>,
    ) -> Result<Option<T>> {
        let ask = || async {
            match self.client.get_file_info("/").await {
                Err(HdfsError::IOError(cause)) => Err(cause.to_string()),
                _ => Ok(()),
            }
        };
        let work = async {
            let result = work.await;
            if !matches!(result, Err(HdfsError::IOError(_) | HdfsError::LookupError(_))) {
                self.watchdog.note_answer();
            }
            match result {
                Err(HdfsError::FileNotFound(_)) => Ok(None),
                result => result.map(Some).map_err(|error| self.failure(error)),
            }
        };
        self.watchdog.guard(work, ask).await
    }

    async fn call<T>(&self, work: impl Future<Output = hdfs_native::Result<T>>) -> Result<T> {
        self.find(work).await?.ok_or_else(|| Error::execution("no such file or directory"))
    }

    fn failure(&self, error: HdfsError) -> Error {
        let text = match error {
            HdfsError::SASLError(_) | HdfsError::GSSAPIError(..) | HdfsError::NoSASLMechanism => {
                return Error::unsupported(KERBEROS);
            }
            // It refuses the whole connection, and not one path.
            HdfsError::FatalRPCError(class, _) if class == ACCESS_DENIED => {
                return Error::unsupported(KERBEROS);
            }
            HdfsError::IOError(cause) => {
                return Error::execution(format!("cannot reach {}: {cause}", self.watchdog.name));
            }
            HdfsError::RPCError(_, text)
            | HdfsError::FatalRPCError(_, text)
            | HdfsError::PermissionDenied(text) => text,
            error => error.to_string(),
        };
        // A Java stack trace follows the first line.
        Error::execution(format!("{}: {}", self.watchdog.name, text.lines().next().unwrap_or("")))
    }
}

impl Hdfs {
    fn find<T>(&self, work: impl Future<Output = hdfs_native::Result<T>>) -> Result<Option<T>> {
        wait(&self.cancelled, self.cluster.find(work))
    }

    fn call<T>(&self, work: impl Future<Output = hdfs_native::Result<T>>) -> Result<T> {
        wait(&self.cancelled, self.cluster.call(work))
    }

    fn delete(&self, path: &Location, recursive: bool) -> Result<()> {
        self.call(self.cluster.client.delete(&name(path)?, recursive)).map(drop)
    }
}

impl Remote for Hdfs {
    fn status(&self, path: &Location) -> Result<Option<Status>> {
        Ok(self.find(self.cluster.client.get_file_info(&name(path)?))?.map(status))
    }

    fn list(&self, directory: &Location) -> Result<Option<Vec<Entry>>> {
        let name = name(directory)?;
        let entry = |found: FileStatus| match found.path.rsplit_once('/') {
            Some((_, last)) if found.path != name => {
                Ok(Entry::new(directory.join(last), status(found)))
            }
            _ => Err(Error::execution("it is not a directory")),
        };
        let found = self.find(self.cluster.client.list_status(&name, false))?;
        found.map(|all| all.into_iter().map(entry).collect()).transpose()
    }

    fn create_directory(&self, path: &Location) -> Result<()> {
        self.call(self.cluster.client.mkdirs(&name(path)?, 0o777, true))
    }

    fn remove_directory(&self, path: &Location) -> Result<()> {
        match self.status(path)? {
            Some(found) if !found.is_directory => Err(Error::execution("it is not a directory")),
            _ => self.delete(path, false),
        }
    }

    fn remove_files(&self, files: &[Location]) -> Result<()> {
        files.iter().try_for_each(|file| self.delete(file, false))
    }

    fn remove_all(&self, path: &Location) -> Result<()> {
        self.delete(path, true)
    }

    fn rename(&self, from: &Location, to: &Location) -> Result<()> {
        self.call(self.cluster.client.rename(&name(from)?, &name(to)?, false))
    }

    fn set_mode(&self, path: &Location, mode: u32) -> Result<()> {
        self.call(self.cluster.client.set_permission(&name(path)?, mode))
    }

    /// All ranges are read from the blocks that the file had when the first was.
    fn open(&self, file: &DataFile) -> Result<Fetch> {
        let (cluster, name) = (self.cluster.clone(), name(&file.path)?);
        let DataFile { bytes, modified, .. } = *file;
        let reader = async move {
            let reader = cluster.find(cluster.client.read(&name)).await?;
            let now = cluster.find(cluster.client.get_file_info(&name)).await?.map(status);
            let is_same = now.is_some_and(|now| now.modified == modified);
            let reader = reader.filter(|reader| is_same && reader.file_length() as u64 >= bytes);
            reader.map(|reader| (cluster, Arc::new(reader))).ok_or_else(replaced)
        };
        let reader = reader.boxed().shared();
        Ok(Arc::new(move |range| {
            let reader = reader.clone();
            let (start, length) = (range.start as usize, (range.end - range.start) as usize);
            async move {
                let (cluster, reader) = reader.await?;
                cluster.call(reader.read_range(start, length)).await
            }
            .boxed()
        }))
    }

    fn create(&self, path: &Location) -> Result<Box<dyn Upload>> {
        Ok(Box::new(NewFile { hdfs: self.clone(), path: path.clone(), writer: None, sent: 0 }))
    }
}

struct NewFile {
    hdfs: Hdfs,
    path: Location,
    /// From when the first part is sent until the file is complete.
    writer: Option<FileWriter>,
    sent: usize,
}

impl Upload for NewFile {
    fn part_bytes(&self) -> usize {
        1 << 20
    }

    fn send(&mut self, part: Bytes) -> Result<()> {
        let (hdfs, name) = (&self.hdfs.clone(), name(&self.path)?);
        let (client, end) = (&hdfs.cluster.client, self.sent + part.len());
        let writer = match &mut self.writer {
            Some(writer) => writer,
            none => none.insert(hdfs.call(client.create(&name, WriteOptions::default()))?),
        };
        let mut is_written = hdfs.call(write(writer, part.clone()))?;
        // The library cannot ask again, so the file is closed at the blocks that it has, and
        // appended to.
        for _ in 0..REOPENINGS {
            if is_written {
                break;
            }
            let length = hdfs.call(close_by_force(client, &name))?;
            let Some(rest) = length.checked_sub(self.sent).and_then(|n| part.get(n..)) else {
                break;
            };
            *writer = hdfs.call(client.append(&name))?;
            is_written = hdfs.call(write(writer, part.slice_ref(rest)))?;
        }
        self.sent = end;
        is_written
            .then_some(())
            .ok_or_else(|| Error::execution("its blocks are not replicated yet"))
    }

    fn finish(mut self: Box<Self>, last: Bytes) -> Result<()> {
        self.send(last)?;
        self.writer.iter_mut().try_for_each(|writer| self.hdfs.call(writer.close()))?;
        self.writer = None;
        Ok(())
    }
}

impl Drop for NewFile {
    fn drop(&mut self) {
        if self.writer.take().is_some() {
            self.hdfs.cancelled = Arc::default();
            let _ = self.hdfs.delete(&self.path, false);
        }
    }
}

/// False if a busy NameNode asks for patience before it grants the next block.
async fn write(writer: &mut FileWriter, bytes: Bytes) -> hdfs_native::Result<bool> {
    match writer.write_bytes(bytes).await {
        Err(HdfsError::RPCError(class, _)) if class == NOT_REPLICATED_YET => Ok(false),
        written => written.map(|_| true),
    }
}

/// Gives the file's length.
async fn close_by_force(client: &Client, name: &str) -> hdfs_native::Result<usize> {
    // Asking again starts the recovery over, so each pause is longer.
    for pause in (0..9).map(|attempt| Duration::from_millis(100 << attempt)) {
        tokio::time::sleep(pause).await;
        if client.recover_lease(name).await? {
            return Ok(client.get_file_info(name).await?.length);
        }
    }
    Err(HdfsError::OperationFailed("its blocks were not replicated in time".into()))
}

fn name(path: &Location) -> Result<String> {
    let name = path.parts().map(|(.., name)| format!("/{name}"));
    name.ok_or_else(|| Error::execution("a name in HDFS must be UTF-8"))
}

fn status(found: FileStatus) -> Status {
    Status {
        is_directory: found.isdir,
        bytes: found.length as u64,
        modified: (found.modification_time as i64).saturating_mul(1_000_000),
        mode: found.permission.into(),
        replicas: found.replication.unwrap_or(1),
        owners: Some(format!("{} {}", found.owner, found.group).into()),
        ..Status::default()
    }
}
