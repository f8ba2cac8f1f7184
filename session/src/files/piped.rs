//! Standard input and named pipes, which can be read only once. Finding the columns and scanning are
//! two readings, so what arrives is kept in a file until the session ends.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use skep_types::{Access, Error, Location, QueryContext, Result};
use tempfile::TempDir;

use crate::job::Job;
use crate::temp_folder::temp_folder;

const STANDARD_INPUT: [&str; 3] = ["-", "/dev/stdin", "/dev/fd/0"];

/// The copies, by the path that a statement gave.
#[derive(Default)]
pub(crate) struct Pipes(RefCell<HashMap<String, (TempDir, PathBuf)>>);

impl Pipes {
    /// The file that holds what came through `pattern`, if that is a pipe.
    pub fn copy_of(&self, pattern: &str, job: &Job) -> Result<Option<Location>> {
        let (context, is_standard) = (&job.context, STANDARD_INPUT.contains(&pattern));
        let key = if is_standard { STANDARD_INPUT[0] } else { pattern };
        if let Some((_, copy)) = self.0.borrow().get(key) {
            return Ok(Some(copy.as_path().into()));
        }
        let (name, mut pipe): (PathBuf, Box<dyn Read>) = if is_standard {
            let missing =
                "standard input holds no data: pipe some in, and give the statements with -e or -f";
            (
                "stdin".into(),
                context.host.standard_input.take().ok_or_else(|| Error::execution(missing))?,
            )
        } else {
            let path = job.resolve(pattern)?;
            context.policy.check_path(&path, Access::Read)?;
            let is_pipe =
                |path: &&Path| path.metadata().is_ok_and(|found| found.file_type().is_fifo());
            let Some(path) = path.local().filter(is_pipe) else { return Ok(None) };
            let pipe = File::open(path).map_err(|cause| Error::file("read", path, cause))?;
            (path.file_name().unwrap_or_default().into(), Box::new(pipe))
        };
        let folder = temp_folder(&context.host, "skep-pipe-")?;
        let copy = folder.path().join(name);
        drain(&mut pipe, pattern, &copy, context)?;
        self.0.borrow_mut().insert(key.into(), (folder, copy.clone()));
        Ok(Some(copy.into()))
    }
}

fn drain(pipe: &mut dyn Read, name: &str, copy: &Path, context: &QueryContext) -> Result<()> {
    let unwritten = |cause| Error::file("write", copy, cause);
    let mut file =
        File::options().write(true).create_new(true).mode(0o600).open(copy).map_err(unwritten)?;
    let mut buffer = vec![0; 256 << 10];
    loop {
        context.check_cancelled()?;
        match pipe.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(read) => file.write_all(&buffer[..read]).map_err(unwritten)?,
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(Error::file("read", Path::new(name), cause)),
        }
    }
}
