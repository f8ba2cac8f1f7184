//! Turns the locations that scripts name, such as `hdfs://nn/warehouse/logs`, into those that are
//! used: a local folder where a mount says so, and otherwise the real store.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use skep_types::{Error, Host, Location, Result};

/// Prefixes, each with the local folder that stands for it. The longest that matches applies.
#[derive(Clone, Debug)]
pub(crate) struct Mounts {
    folders: Vec<(String, PathBuf)>,
    host: Arc<Host>,
    /// `fs.defaultFS`, which gives its host to a URI that has none.
    pub default_file_system: String,
}

impl Mounts {
    /// Reads `PREFIX=FOLDER` pairs, separated by commas.
    pub fn parse(setting: &str, host: &Arc<Host>) -> Result<Self> {
        let mut mounts =
            Self { folders: Vec::new(), host: host.clone(), default_file_system: String::new() };
        for pair in setting.split(',').map(str::trim).filter(|pair| !pair.is_empty()) {
            // It maps a server, which concerns only the client that would connect to it.
            if pair.starts_with("jdbc:hive2://")
                && pair.split_once('=').is_some_and(|p| !p.1.is_empty())
            {
                continue;
            }
            let (prefix, folder) = split_pair(pair).ok_or_else(|| {
                Error::semantic(format!(
                    "the mount '{pair}' must be a URI or an absolute path, '=' and a local folder"
                ))
            })?;
            let folder = host.absolute(Path::new(folder))?;
            mounts.folders.push((prefix.trim_end_matches('/').into(), folder.clone()));
            mounts.keep(folder);
            // A relative location is stored as an absolute one, which must not then be mapped.
            host.working_folder.iter().for_each(|folder| mounts.keep(folder.clone()));
        }
        Ok(mounts)
    }

    /// Exempts a local folder from the mounts of its ancestors.
    pub fn keep(&mut self, folder: PathBuf) {
        self.folders.insert(0, (folder.to_string_lossy().into_owned(), folder));
    }

    /// It has no `.` or `..`, and resolving it again changes nothing.
    pub fn resolve(&self, location: &str) -> Result<Location> {
        let (scheme, authority, path) = split_uri(location).unwrap_or(("file", "", location));
        // A mount of a plain path also serves that path on any cluster.
        let on_cluster = || self.mounted(path).filter(|l| scheme != "file" && l != Path::new(path));
        if let Some(local) = self.mounted(location).or_else(on_cluster) {
            return Ok(self.host.absolute(&local)?.into());
        }
        check_has_no_keys(location)?;
        let default = split_uri(&self.default_file_system).filter(|uri| uri.0 == scheme);
        let remedy = format_args!("map it to a local folder, as in --mount {location}=./data");
        match (&*scheme.to_ascii_lowercase(), authority, default) {
            ("file" | "pfile", ..) => Ok(self.host.absolute(Path::new(path))?.into()),
            (scheme, ..) if !skep_store::is_supported(scheme) => {
                Err(Error::unsupported(format_args!("the {scheme} file system; {remedy}")))
            }
            (scheme, "", Some((_, host, _))) if !host.is_empty() => {
                self.resolve(&format!("{scheme}://{host}{path}"))
            }
            (_, "", _) => Err(Error::semantic(format!(
                "{location} names no host; give it one, set fs.defaultFS, or {remedy}"
            ))),
            (scheme, ..) => Ok(Location::remote(scheme, authority, path)),
        }
    }

    /// Puts a path without a scheme on the default file system, as Hive does, unless that is local.
    pub fn qualify(&self, written: &str, user: &str) -> String {
        let default = split_uri(&self.default_file_system).filter(|uri| uri.0 != "file");
        match (default, split_uri(written)) {
            (Some((scheme, host, _)), None) if written.starts_with('/') => {
                format!("{scheme}://{host}{written}")
            }
            (Some((scheme, host, _)), None) => format!("{scheme}://{host}/user/{user}/{written}"),
            (Some((scheme, host, _)), Some((own, "", path)))
                if own == scheme && self.mounted(written).is_none() =>
            {
                format!("{scheme}://{host}{path}")
            }
            _ => written.into(),
        }
    }

    fn mounted(&self, location: &str) -> Option<PathBuf> {
        let matches = self.folders.iter().filter_map(|(prefix, folder)| {
            let rest = location.strip_prefix(prefix)?;
            let whole_names = rest.starts_with('/') || (rest.is_empty() && !prefix.is_empty());
            whole_names.then(|| (prefix.len(), folder.join(rest.trim_start_matches('/'))))
        });
        matches.max_by_key(|(length, _)| *length).map(|(_, local)| local)
    }
}

/// Either side may hold a partition folder's `=`, so the last one that a path follows divides.
fn split_pair(pair: &str) -> Option<(&str, &str)> {
    let divider = pair.rfind("=/").max(pair.rfind("=.")).or_else(|| pair.find('='))?;
    let (prefix, folder) = (&pair[..divider], &pair[divider + 1..]);
    let rooted = prefix.starts_with('/') || split_uri(prefix).is_some();
    (rooted && !folder.is_empty()).then_some((prefix, folder))
}

/// The scheme, the authority and the path.
fn split_uri(location: &str) -> Option<(&str, &str, &str)> {
    let (scheme, _) = location.split_once(":/")?;
    if scheme.is_empty() || !scheme.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'+') {
        return None;
    }
    let rest = &location[scheme.len() + 1..];
    let Some(rest) = rest.strip_prefix("//") else { return Some((scheme, "", rest)) };
    let (authority, path) = rest.find('/').map_or((rest, "/"), |slash| rest.split_at(slash));
    Some((scheme, authority, path))
}

/// Keys in a location would be stored in the catalog, and shown in every message about it.
pub(crate) fn check_has_no_keys(location: &str) -> Result<()> {
    let has_keys = split_uri(location).is_some_and(|(scheme, authority, _)| {
        // A secret key may hold a `/`, which then seems to end the authority.
        let names = if scheme.to_ascii_lowercase().starts_with("s3") {
            Some(authority)
        } else {
            authority.split_once('@').map(|(user, _)| user)
        };
        names.is_some_and(|names| names.contains(':')) && location.contains('@')
    });
    let message = "a location cannot hold a password or keys; for S3, set fs.s3a.access.key and \
                   fs.s3a.secret.key";
    if has_keys { Err(Error::semantic(message)) } else { Ok(()) }
}
