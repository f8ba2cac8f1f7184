//! `--check`: plans scripts without running them, and reports what is wrong.
//!
//! The scripts of `-e` and `-f` share a session, as they would in a run. A repository's scripts run
//! on their own, so each gets a session, with the init files before it.

mod files;
mod findings;

use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use self::findings::Findings;
use crate::arguments::Arguments;
use crate::screen::{fail, warn};
use crate::signals::Signals;
use crate::status::{BAD_ARGUMENTS, INTERRUPTED, NO_SCRIPT};
use crate::{Error, ErrorKind, Result, Script, secrets, start};

/// Returns the exit status.
pub fn run(arguments: &Arguments) -> u8 {
    let preludes =
        files::expand(&arguments.init).and_then(|named| start::preludes(arguments, &named));
    let (preludes, groups) = match preludes.and_then(|all| Ok((all, groups(arguments)?))) {
        Ok(scripts) => scripts,
        Err(error) => return fail(error, NO_SCRIPT),
    };
    match check_all(arguments, &preludes, &groups) {
        Ok(findings) => findings.report(arguments.check_format, groups.iter().flatten().count()),
        Err(error) if error.kind == ErrorKind::Cancelled => fail(error, INTERRUPTED),
        Err(error) => fail(error, BAD_ARGUMENTS),
    }
}

/// The scripts of each session.
fn groups(arguments: &Arguments) -> Result<Vec<Vec<Script>>> {
    let given = arguments.sql.iter().map(|sql| Script::decode("-e", sql.as_bytes()));
    let mut given: Vec<_> = given.collect();
    // A shell turns `-f *.hql` into one script with the flag, and the others without.
    let paths = files::expand(&[&arguments.file[..], &arguments.scripts].concat())?;
    let read = paths.iter().map(|path| Script::read(path)).collect::<Result<Vec<_>>>()?;
    if !arguments.scripts.is_empty() || paths != arguments.file {
        let given = Some(given).filter(|given| !given.is_empty());
        return Ok(given.into_iter().chain(read.into_iter().map(|script| vec![script])).collect());
    }
    given.extend(read);
    if given.is_empty() {
        let (name, mut bytes) = ("<stdin>", Vec::new());
        io::stdin().read_to_end(&mut bytes).map_err(|cause| Error::file("read", name, cause))?;
        given.push(Script::decode(name, &bytes));
    }
    Ok(vec![given])
}

fn check_all(
    arguments: &Arguments,
    preludes: &[Script],
    groups: &[Vec<Script>],
) -> Result<Findings> {
    let signals = Signals::catch(Default::default(), false)?;
    let outcomes: Vec<_> = groups.iter().map(|_| OnceLock::new()).collect();
    let check = |index: usize| {
        let mut session = start::session(arguments)?;
        let of_flags = session.take_warnings();
        of_flags.iter().filter(|_| index == 0).for_each(|text| warn(&secrets::scrubbed(text)));
        let mut findings = Findings::new(signals.clone());
        if start::run_preludes(&mut session, &mut findings, arguments, preludes)?.is_none() {
            for script in &groups[index] {
                session.run(script, &mut findings)?;
            }
        }
        Ok::<_, Error>(findings)
    };
    let next = AtomicUsize::new(0);
    let work = || {
        let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|at| *at < groups.len());
        std::iter::from_fn(claim).for_each(|index| _ = outcomes[index].set(check(index)));
    };
    thread::scope(|scope| {
        for _ in 1..thread::available_parallelism().map_or(1, usize::from).min(groups.len()) {
            _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    let mut all = Findings::new(signals.clone());
    for findings in outcomes.into_iter().filter_map(OnceLock::into_inner) {
        all.add_all(findings?);
    }
    Ok(all)
}
