//! Asks at the terminal for what a login lacks.

use std::io::{self, Write};

use crate::{Error, Result};

pub fn user() -> Result<String> {
    _ = io::stderr().write_all(b"Enter username: ");
    io::stdin().lines().next().unwrap_or(Ok(String::new())).map_err(unread)
}

pub fn password() -> Result<String> {
    rpassword::prompt_password("Enter password: ").map_err(unread)
}

fn unread(cause: io::Error) -> Error {
    Error::execution(format!("cannot use the terminal: {cause}"))
}
