//! `skep --service hiveserver2`: runs the server, or adds a user of it.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Parser;
use signal_hook::consts::{SIGINT, SIGTERM};
use skep_server::{Role, Server, Setup, add_user, new_password};

use crate::arguments::{self, pair};
use crate::host::process_host;
use crate::screen::{fail, note, warn};
use crate::settings::server::USERS;
use crate::status::BAD_ARGUMENTS;
use crate::{Error, Options, Result, Script, secrets, site};

/// Serves HiveServer2's protocol to Beeline, JDBC, dbt and notebooks.
#[derive(Parser)]
#[command(name = "skep --service hiveserver2", bin_name = "skep --service hiveserver2")]
struct Arguments {
    /// Set a setting, for the server and each session
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    hiveconf: Vec<(String, String)>,

    /// Set a variable in each session
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    hivevar: Vec<(String, String)>,

    /// Map a URI or a path to a local folder
    #[arg(long, value_name = "PREFIX=FOLDER")]
    mount: Vec<String>,

    /// Add or replace a user in skep.server.users.file, and exit. The password is the first line of
    /// standard input; at a terminal, one is generated and printed
    #[arg(long, value_name = "NAME")]
    add_user: Option<String>,

    /// The added user's role: read-only, read-write or admin
    #[arg(long, requires = "add_user", default_value = "read-only", value_parser = str::parse::<Role>)]
    role: Role,
}

/// Returns the exit status.
pub fn run(words: Vec<OsString>) -> u8 {
    let arguments = match arguments::parse_words::<Arguments>(words) {
        Ok(arguments) => arguments,
        Err(status) => return status,
    };
    let ran = site::settings().and_then(|mut settings| {
        settings.extend(arguments.hiveconf);
        site::add_mounts(&mut settings, &arguments.mount);
        match arguments.add_user {
            Some(name) => add(&name, arguments.role, &settings),
            None => serve(Options { settings, variables: arguments.hivevar, ..Options::default() }),
        }
    });
    ran.map_or_else(|error| fail(error, BAD_ARGUMENTS), |()| 0)
}

fn serve(options: Options) -> Result<()> {
    // Each session has a socket and a catalog open, and the usual soft limit is 1,024 files.
    skep_process::open_files::allow(u64::MAX);
    let stop = Arc::<AtomicBool>::default();
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, stop.clone()).map_err(Error::internal)?;
    }
    let init =
        site::server_init_files().iter().map(|file| Script::read(file)).collect::<Result<_>>()?;
    let server = Server::start(Setup {
        host: process_host(),
        options,
        init,
        log: Box::new(|line| note(line)),
    })?;
    server.warnings.iter().for_each(|warning| warn(&secrets::scrubbed(warning)));
    let version = env!("CARGO_PKG_VERSION");
    note(format_args!(
        "skep {version} is serving. Connect with\n  {}",
        server.directions.join("\n  ")
    ));
    server.serve_until(&stop);
    Ok(())
}

fn add(name: &str, role: Role, settings: &[(String, String)]) -> Result<()> {
    let unset = || Error::semantic(format!("--add-user needs --hiveconf {}=FILE", USERS.key));
    let (_, file) = settings.iter().rfind(|(key, _)| key == USERS.key).ok_or_else(unset)?;
    let file = process_host().absolute(Path::new(file))?;
    if io::stdin().is_terminal() {
        let password = new_password();
        return add_user(&file, name, role, &password).map(|()| println!("{password}"));
    }
    let line = io::stdin().lines().next().transpose();
    add_user(
        &file,
        name,
        role,
        &line.map_err(|cause| Error::file("read", "<stdin>", cause))?.unwrap_or_default(),
    )
}
