//! ADD, LIST and DELETE of files and JARs.

use std::path::PathBuf;

use skep_parser::ast::ResourceKind;
use skep_store::Entry;
use skep_types::{Error, Location, Result};
use tempfile::TempDir;

use super::dfs::copy_tree;
use crate::job::Job;
use crate::secrets::Secrets;
use crate::{Client, Session};

pub(super) fn add(
    session: &mut Session,
    job: &Job,
    kind: ResourceKind,
    argument: &str,
) -> Result<()> {
    if kind == ResourceKind::Archive {
        return Err(Error::unsupported("ADD ARCHIVE; unpack it, and add the folder with ADD FILE"));
    } else if argument.is_empty() {
        return Err(Error::execution("ADD needs one or more paths"));
    }
    for name in names(argument) {
        // A JAR is never opened, so it need not be on this machine.
        if kind == ResourceKind::File && !job.checking {
            fetch(session, job, &job.resolve(name)?)?;
        }
        let resource = resource(session, job, kind, name)?;
        if !session.resources.contains(&resource) {
            session.resources.push(resource);
        }
    }
    Ok(())
}

pub(super) fn list(session: &Session, kind: ResourceKind, client: &mut dyn Client) -> Result<()> {
    let mut resources = session.resources.iter().filter(|resource| resource.0 == kind);
    resources.try_for_each(|(_, name)| client.line(Secrets::default().scrub(name).as_bytes()))
}

/// Without paths, it deletes all of the kind.
pub(super) fn delete(
    session: &mut Session,
    job: &Job,
    kind: ResourceKind,
    argument: &str,
) -> Result<()> {
    let named = names(argument).map(|name| resource(session, job, kind, name));
    let named = named.collect::<Result<Vec<_>>>()?;
    let deleted = |resource: &_| named.is_empty() || named.contains(resource);
    session.resources.retain(|resource| resource.0 != kind || !deleted(resource));
    Ok(())
}

fn names(argument: &str) -> impl Iterator<Item = &str> {
    argument.split_whitespace().map(|name| name.trim_matches(['\'', '"']))
}

fn resource(
    session: &Session,
    job: &Job,
    kind: ResourceKind,
    name: &str,
) -> Result<(ResourceKind, String)> {
    match (kind, job.resolve(name)) {
        (ResourceKind::File, Ok(path)) => {
            Ok((kind, local_path(session, &path).display().to_string()))
        }
        (ResourceKind::File, Err(error)) if !job.checking => Err(error),
        _ => Ok((kind, name.into())),
    }
}

/// Where a file is, or where the session keeps its copy of a remote one.
fn local_path(session: &Session, path: &Location) -> PathBuf {
    match (path.parts(), &session.downloads) {
        (Some((_, authority, rest)), Some(folder)) => folder.path().join(authority).join(rest),
        _ => path.to_string().into(),
    }
}

fn fetch(session: &mut Session, job: &Job, path: &Location) -> Result<()> {
    if let Some(path) = path.local() {
        return path.metadata().map(drop).map_err(|cause| Error::file("add", path, cause));
    }
    let status =
        job.store.status(path)?.ok_or_else(|| Error::file("add", path, "it does not exist"))?;
    if session.downloads.is_none() {
        let folder = TempDir::with_prefix("skep-files-");
        session.downloads = Some(folder.map_err(|cause| Error::file("add", path, cause))?);
    }
    let copy = Location::from(local_path(session, path));
    job.store.create_directory(&copy.parent().unwrap_or_default())?;
    copy_tree(&job.store, Entry::new(path.clone(), status), &copy)?;
    // As in Hive, a script that was downloaded can be run.
    job.store.set_mode(&copy, 0o700)
}
