//! The two files that say who may log in: the generated password, and the users.
//!
//! A line of the users' file is `name:role:pbkdf2-sha256:iterations:salt:hash`, in Base64.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Read, Write};
use std::num::NonZeroU32;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use ring::pbkdf2::{self, PBKDF2_HMAC_SHA256};
use skep_types::{Error, Result};
use tempfile::NamedTempFile;

use crate::protocol::random::{hex, random};

const SCHEME: &str = "pbkdf2-sha256";
const ITERATIONS: NonZeroU32 = NonZeroU32::new(600_000).unwrap();

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    ReadOnly,
    ReadWrite,
    /// Also sees and kills the statements of others.
    Admin,
}

const ROLES: [(Role, &str); 3] =
    [(Role::ReadOnly, "read-only"), (Role::ReadWrite, "read-write"), (Role::Admin, "admin")];

impl FromStr for Role {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let role = ROLES.iter().find(|(_, own)| *own == name).map(|(role, _)| *role);
        role.ok_or("a role is read-only, read-write or admin")
    }
}

#[derive(Clone, PartialEq)]
pub struct Account {
    pub role: Role,
    iterations: NonZeroU32,
    salt: Vec<u8>,
    hash: Vec<u8>,
}

impl Account {
    /// It takes as long as any other to refuse a password, and takes none.
    pub fn nobody() -> Self {
        Self { role: Role::ReadOnly, iterations: ITERATIONS, salt: vec![0; 16], hash: vec![0; 32] }
    }

    /// Slow, on purpose.
    pub fn takes(&self, password: &[u8]) -> bool {
        pbkdf2::verify(PBKDF2_HMAC_SHA256, self.iterations, &self.salt, password, &self.hash)
            .is_ok()
    }

    fn parse(line: &str) -> Option<(String, Self)> {
        let [name, role, SCHEME, iterations, salt, hash] = line.split(':').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let (salt, hash) = (BASE64.decode(salt).ok()?, BASE64.decode(hash).ok()?);
        let (role, iterations) = (role.parse().ok()?, iterations.parse().ok()?);
        Some((name.into(), Self { role, iterations, salt, hash }))
    }
}

/// A name must be fit to be a folder's, since a relative path on HDFS starts at `/user/NAME`.
pub fn is_user_name(name: &str) -> bool {
    let is_plain = |c: char| !c.is_control() && !"/:*?[{".contains(c);
    (1..=128).contains(&name.len()) && name.chars().all(is_plain) && !name.starts_with(['.', '#'])
}

pub fn read_users(file: &Path) -> Result<BTreeMap<String, Account>> {
    let text = read_private(file).map_err(|cause| Error::file("read", file, cause))?;
    let lines =
        text.lines().zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    let wrong = |number: usize| Error::file("read", file, format!("line {number} is no user's"));
    lines.map(|(line, number)| Account::parse(line).ok_or_else(|| wrong(number))).collect()
}

/// Adds a user to the file, which is made if need be, or replaces the one of that name.
pub fn add_user(file: &Path, name: &str, role: Role, password: &str) -> Result<()> {
    if !is_user_name(name) || password.is_empty() {
        return Err(Error::semantic(
            "a user needs a password, and a name that a folder could have",
        ));
    }
    let (salt, mut hash) = (random::<16>(), [0; 32]);
    pbkdf2::derive(PBKDF2_HMAC_SHA256, ITERATIONS, &salt, password.as_bytes(), &mut hash);
    let (role, salt, hash) = (ROLES[role as usize].1, BASE64.encode(salt), BASE64.encode(hash));
    let replace = || {
        // Another command may be adding a user too.
        let folder = File::open(private_folder(file)?)?;
        folder.lock()?;
        let before = if file.try_exists()? { read_private(file)? } else { String::new() };
        let others = before.lines().filter(|line| line.split(':').next() != Some(name));
        let mut text: String = others.flat_map(|line| [line, "\n"]).collect();
        text += &format!("{name}:{role}:{SCHEME}:{ITERATIONS}:{salt}:{hash}\n");
        staged(file, &text)?.persist(file)?;
        folder.sync_all()
    };
    replace().map_err(|cause| Error::file("write", file, cause))
}

pub fn new_password() -> String {
    hex(&random::<20>())
}

/// The password in `file`, where one is generated if there is no such file.
pub fn kept_password(file: &Path) -> Result<String> {
    let read = || {
        if !file.try_exists()? {
            // Beeline's -w takes a line end for part of the password.
            match staged(file, &new_password())?.persist_noclobber(file) {
                Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed)?,
                _ => {}
            }
        }
        let password = read_private(file)?.trim_end_matches(['\r', '\n']).to_owned();
        if password.is_empty() { Err(io::Error::other("it is empty")) } else { Ok(password) }
    };
    read().map_err(|cause| Error::file("use", file, cause))
}

fn read_private(path: &Path) -> io::Result<String> {
    let (mut file, mut text) = (File::open(path)?, String::new());
    if file.metadata()?.permissions().mode() & 0o077 != 0 {
        return Err(io::Error::other("others have access to it; chmod 600 ends that"));
    }
    file.read_to_string(&mut text).map(|_| text)
}

fn private_folder(file: &Path) -> io::Result<&Path> {
    let folder = file.parent().ok_or(ErrorKind::IsADirectory)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map(|()| folder)
}

/// Only its owner can read it.
fn staged(file: &Path, text: &str) -> io::Result<NamedTempFile> {
    let mut staged = NamedTempFile::new_in(private_folder(file)?)?;
    staged.write_all(text.as_bytes())?;
    staged.as_file().sync_all().map(|()| staged)
}
