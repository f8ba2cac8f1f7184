//! Opens, lists and closes connections.

use super::connection::Connection;
use super::preferences::{FORCE, ISOLATION, LAST_URL, TIMEOUT};
use super::scripts::Origin;
use super::shell::{FAILED, Open, Shell, Step, Stop};
use super::url::{EMBEDDED, Url};
use super::{configuration, local, remote};
use crate::settings::TIME_LIMIT;
use crate::{Error, Result, Script};

impl Shell {
    pub fn parse_url(&mut self, text: &str) -> Step<Url> {
        Url::parse(&configuration::aliased(text)).map_err(|error| self.stop(error))
    }

    pub fn connect(&mut self, url: Url) -> Step {
        self.console.info(format_args!("Connecting to {url}"));
        let connection = self.open_connection(&url).and_then(|connection| {
            self.signals.also_set(&connection.cancel_flag()).map(|()| connection)
        });
        let connection = connection.map_err(|error| {
            let reason = crate::secrets::scrubbed(&error.message);
            self.refuse(format_args!(
                "Error: Could not open a session on {url}: {reason} (state=08S01,code=0)"
            ))
        })?;
        let isolation = self.console.preferences.text(&ISOLATION).to_owned();
        let product = connection.product();
        self.console
            .info(format_args!("Connected to: {product}\nTransaction isolation: {isolation}"));
        self.set_preference(LAST_URL.key, &url.to_string())?;
        self.current = self.connections.len();
        self.connections.push(Open { url, connection });
        if self.console.preferences.integer(&TIMEOUT) > 0 {
            self.apply_timeout()?;
        }
        self.run_init_files()
    }

    fn open_connection(&self, url: &Url) -> Result<Box<dyn Connection>> {
        let advised = |error: Error| {
            let advice = format!(
                "To run the statements on this machine instead, use the URL {EMBEDDED}, or map the \
                 server to a warehouse, as in --mount {}=./warehouse",
                url.server()
            );
            Error { message: format!("{error}. {advice}"), ..error }
        };
        match local::connect(url, &self.flags)? {
            Some(connection) => Ok(connection),
            None => remote::connect(url, &self.flags).map_err(advised),
        }
    }

    /// Unlike Beeline's, a failure here ends the run: what follows would meet other settings, or
    /// another database, than it was written for.
    fn run_init_files(&mut self) -> Step {
        // One of them may connect.
        let files = std::mem::take(&mut self.init_files);
        let ran = files.iter().try_for_each(|file| {
            self.console.info(format_args!("Running init script {}", file.display()));
            match self.run_file(file, Origin::File) {
                Err(Stop::Failed) if self.console.preferences.boolean(&FORCE) => Ok(()),
                Err(Stop::Failed) => Err(Stop::Fatal(FAILED)),
                ran => ran,
            }
        });
        self.init_files = files;
        ran
    }

    pub fn apply_timeout(&mut self) -> Step {
        let seconds = self.console.preferences.integer(&TIMEOUT).max(0);
        self.run_sql(&Script::new("timeout", format!("SET {}={seconds}s", TIME_LIMIT.key)))
    }

    /// The connection before it, if there is one, becomes the current one.
    pub fn take_current(&mut self) -> Step<Open> {
        let url = self.connected()?.url.clone();
        let index = self.current;
        self.console.info(format_args!("Closing: {index}: {url}"));
        self.current = index.saturating_sub(1);
        Ok(self.connections.remove(index))
    }

    pub fn list_connections(&mut self) -> Step {
        match self.connections.len() {
            0 => self.console.info("No active connections"),
            1 => self.console.info("1 active connection:"),
            count => self.console.info(format_args!("{count} active connections:")),
        }
        let urls: Vec<_> = self.connections.iter().map(|open| open.url.clone()).collect();
        let mut urls = urls.iter().enumerate();
        urls.try_for_each(|(index, url)| self.output(format_args!(" #{index:<3}open     {url}")))
    }
}
