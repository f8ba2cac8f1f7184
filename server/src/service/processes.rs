//! `SHOW PROCESSLIST` and `KILL QUERY`, which are about the server and not about one session.

use std::sync::Arc;

use skep_session::Listing;
use skep_types::Value;

use super::caller::Caller;
use super::operation::Operation;
use super::registry::Registry;
use crate::journal::Outcome;
use crate::login::accounts::Role;
use crate::protocol::fault::Fault;

/// `None` if the statement is neither.
pub fn run(
    statement: &str,
    registry: &Registry,
    caller: &Caller,
) -> Option<Result<Option<Listing>, Fault>> {
    let mut words = statement.split_whitespace();
    let start = [words.next()?, words.next()?];
    let is =
        |keywords: [&str; 2]| start.iter().zip(keywords).all(|(a, b)| a.eq_ignore_ascii_case(b));
    let visible = || {
        let mut running = registry.running();
        running.retain(|operation| {
            caller.user.role == Role::Admin || operation.user == caller.user.name
        });
        running
    };
    if is(["show", "processlist"]) && words.next().is_none() {
        return Some(Ok(Some(list(&visible()))));
    }
    is(["kill", "query"]).then(|| kill(words, &visible(), caller).map(|()| None))
}

fn list(running: &[Arc<Operation>]) -> Listing {
    let row = |operation: &Arc<Operation>| {
        vec![
            ("query_id", Value::string(operation.handle.public())),
            ("user_name", Value::string(&operation.user)),
            ("address", Value::string(operation.address.to_string())),
            ("state", Value::string(if operation.is_ready() { "FETCHING" } else { "RUNNING" })),
            ("seconds", Value::Int(operation.elapsed().as_secs() as i64)),
            ("statement", Value::string(&operation.text)),
        ]
    };
    Listing::new(
        "query_id user_name address state seconds:int statement",
        running.iter().map(row).collect(),
    )
}

fn kill<'a>(
    ids: impl Iterator<Item = &'a str>,
    running: &[Arc<Operation>],
    caller: &Caller,
) -> Result<(), Fault> {
    let find = |id: &str| {
        let found = running
            .iter()
            .find(|operation| operation.handle.public() == id.trim_matches(['\'', '"']));
        found.ok_or_else(|| Fault::new(format!("SHOW PROCESSLIST has no query {id}"), "42000"))
    };
    let chosen = ids.map(find).collect::<Result<Vec<_>, _>>()?;
    if chosen.is_empty() {
        return Err(Fault::new("KILL QUERY needs an id of SHOW PROCESSLIST, in quotes", "42000"));
    }
    for operation in chosen {
        operation
            .stop(Outcome::Cancelled, &format!("The statement was killed by {}", caller.user.name));
        operation.catch_up();
    }
    Ok(())
}
