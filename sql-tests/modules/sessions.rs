//! Many sessions on one engine: their cursors, their shares of its threads and memory, their hosts.

use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::thread;
use std::time::{Duration, Instant};

use skep::arrow::array::AsArray;
use skep::arrow::datatypes::Int64Type;
use skep::{Cursor, Engine, ErrorKind, Event, Host, Limits, Load, Policy, Session};

use super::Test;
use crate::harness::{Sandbox, printed_by};

pub const TESTS: &[Test] = tests![
    a_hundred_sessions_share_one_budget,
    a_stalled_cursor_holds_no_thread_and_no_lock,
    statements_take_turns_and_wait_their_turn,
    a_time_limit_ends_a_query_that_nobody_fetches,
    a_cursor_takes_one_statement_of_any_kind,
    a_changed_row_counts_once,
    a_session_knows_only_its_own_host,
];

const ROWS: i64 = 30_000;
const BUDGET: usize = 32 << 20;

/// Its rows are several times what a cursor holds for its client.
const LONG: &str = "SELECT id, repeat('x', 100 + id % 2) FROM t";
const ENDLESS: &str = "SELECT count(*) FROM t a, t b, t c WHERE a.id + b.id + c.id = -1";

/// An engine, and a warehouse in which `t` has the ids below [`ROWS`], in order.
fn prepared(threads: usize) -> (Engine, Sandbox) {
    let mut sandbox = Sandbox::new();
    sandbox.lines(&format!(
        "SET parquet.block.size=1; SET skep.threads=1; CREATE TABLE t STORED AS PARQUET AS
         SELECT bigint(id) AS id FROM (SELECT posexplode(split(space({ROWS} - 1), ' ')) AS (id, s)) n"
    ));
    (Engine::new(Limits { threads: Some(threads), memory: Some(BUDGET as u64) }), sandbox)
}

fn session(engine: &Engine, sandbox: &Sandbox) -> Session {
    sandbox.session_on(engine, Host::default(), Policy::unrestricted(), &[])
}

/// The first column of the next batch.
fn fetch(cursor: &mut Cursor) -> Vec<i64> {
    let rows =
        cursor.find_map(|event| if let Event::Rows(rows) = event { Some(rows) } else { None });
    rows.expect("there are rows").columns[0].as_primitive::<Int64Type>().values().to_vec()
}

/// The first column of the remaining rows, or how the statement failed.
fn rest(cursor: Cursor) -> skep::Result<Vec<i64>> {
    let mut values = Vec::new();
    for event in cursor {
        match event {
            Event::Rows(rows) => {
                values.extend(rows.columns[0].as_primitive::<Int64Type>().values())
            }
            Event::Finished(report) => return report.failure.map_or(Ok(values), |f| Err(f.error)),
            _ => {}
        }
    }
    panic!("a cursor ended without a report")
}

#[track_caller]
fn await_load(engine: &Engine, is_reached: impl Fn(Load) -> bool) {
    let began = Instant::now();
    while !is_reached(engine.load()) {
        assert!(began.elapsed() < Duration::from_secs(120), "{:?}", engine.load());
        thread::sleep(Duration::from_millis(2));
    }
}

fn a_hundred_sessions_share_one_budget() {
    let (engine, sandbox) = prepared(2);
    let mut sessions = Vec::from_iter((0..100).map(|_| session(&engine, &sandbox)));
    // Gives the cursor that it has stopped fetching from, if any, with what it has fetched.
    let work = |number: i64, session: &mut Session| {
        session.set("hivevar:n", &number.to_string()).unwrap();
        match number % 5 {
            0 => {
                let mut cursor = session.execute(LONG);
                return Some((fetch(&mut cursor), cursor));
            }
            1 => {
                let mut cursor = session.execute(ENDLESS);
                cursor.find(|event| matches!(event, Event::Columns(_))).unwrap();
                cursor.canceller().cancel();
                assert_eq!(rest(cursor).unwrap_err().kind, ErrorKind::Cancelled);
            }
            2 => drop(fetch(&mut session.execute(LONG))),
            _ => {}
        }
        let sum = session.execute(
            "SELECT sum(a.id + ${n}) FROM t a JOIN t b ON a.id = b.id WHERE b.id < 1000 + ${n}",
        );
        let count = 1000 + number;
        assert_eq!(rest(sum).unwrap(), [count * (count - 1) / 2 + count * number]);
        None
    };
    let is_done = AtomicBool::new(false);
    let stalled = thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut most = 0;
            while !is_done.load(Ordering::Relaxed) {
                let load = engine.load();
                most = most.max(load.statement_bytes + load.cached_bytes);
                thread::sleep(Duration::from_millis(1));
            }
            most
        });
        let clients =
            (0..).zip(&mut sessions).map(|(n, session)| scope.spawn(move || work(n, session)));
        let ended = Vec::from_iter(Vec::from_iter(clients).into_iter().map(|client| client.join()));
        is_done.store(true, Ordering::Relaxed);
        assert!((1..=BUDGET).contains(&watcher.join().unwrap()));
        Vec::from_iter(ended.into_iter().filter_map(Result::unwrap))
    });
    // More have stalled than the budget has room for, so some have gone to disk.
    await_load(&engine, |load| load.running == load.stalled && load.threads == 2);
    assert!(stalled.len() == 20 && engine.load().stalled < 20, "{:?}", engine.load());
    for (first, cursor) in stalled {
        assert!(first.into_iter().chain(rest(cursor).unwrap()).eq(0..ROWS));
    }
    await_load(&engine, |load| load.running + load.waiting + load.statement_bytes == 0);
}

fn a_stalled_cursor_holds_no_thread_and_no_lock() {
    let (engine, sandbox) = prepared(1);
    let mut session = session(&engine, &sandbox);
    let mut cursor = session.execute(LONG);
    let first = fetch(&mut cursor);
    await_load(&engine, |load| load.stalled == 1 && load.threads == 1);

    session
        .query("SET skep.lock.timeout.seconds=1; INSERT OVERWRITE TABLE t SELECT max(id) FROM t")
        .unwrap();
    assert_eq!(rest(session.execute("SELECT id FROM t")).unwrap(), [ROWS - 1]);
    drop(session);
    assert!(first.into_iter().chain(rest(cursor).unwrap()).eq(0..ROWS));
}

fn statements_take_turns_and_wait_their_turn() {
    let (engine, sandbox) = prepared(1);
    let mut session = session(&engine, &sandbox);
    let mut endless = vec![session.execute(ENDLESS)];
    await_load(&engine, |load| load.running == 1);
    assert_eq!(rest(session.execute("SELECT max(id) FROM t")).unwrap(), [ROWS - 1]);

    while engine.load().waiting == 0 {
        endless.push(session.execute(ENDLESS));
        await_load(&engine, |load| load.running + load.waiting == endless.len());
    }
    let mut last = session.execute("SELECT min(id) FROM t");
    await_load(&engine, |load| load.waiting == 2);
    while let Poll::Ready(event) = last.poll(Duration::from_millis(20)) {
        assert!(matches!(event, Some(Event::Started(_) | Event::Columns(_))), "{event:?}");
    }
    let waiting = endless.pop().unwrap();
    waiting.canceller().cancel();
    assert_eq!(rest(waiting).unwrap_err().kind, ErrorKind::Cancelled);
    endless.remove(0);
    assert_eq!(rest(last).unwrap(), [0]);
    drop(endless);
    await_load(&engine, |load| load.running == 0);
}

fn a_time_limit_ends_a_query_that_nobody_fetches() {
    let (engine, sandbox) = prepared(2);
    let mut session = session(&engine, &sandbox);
    session.set("hive.query.timeout.seconds", "300ms").unwrap();
    let mut cursor = session.execute(LONG);
    cursor.find(|event| matches!(event, Event::Started(_))).unwrap();
    await_load(&engine, |load| {
        load.running == 0 && load.threads <= 2 && cursor.context().check_cancelled().is_err()
    });
    let message = rest(cursor).unwrap_err().message;
    assert_eq!(message, "the statement outlasted hive.query.timeout.seconds=300ms");
}

fn a_cursor_takes_one_statement_of_any_kind() {
    let (engine, sandbox) = (Engine::default(), Sandbox::new());
    let mut session =
        sandbox.session_on(&engine, skep::process_host(), Policy::unrestricted(), &[]);
    let written = session.execute("CREATE TABLE u AS SELECT explode(array(1, 2, 3)) AS a;").last();
    assert!(matches!(written, Some(Event::Finished(report)) if report.rows_written == Some(3)));
    let lines =
        session.execute("!yes").filter(|event| matches!(event, Event::Line(y) if y == b"y"));
    assert_eq!(lines.take(3).count(), 3);
    for (wrong, message) in [
        ("SELECT 1; SELECT 2", "one statement was expected, and there are 2"),
        ("-- nothing", "one statement was expected, and there are 0"),
        ("SOURCE a.hql", "not supported: SOURCE outside a script"),
        ("SELECT ${hivevar:x}", "the variable ${hivevar:x} is not set"),
    ] {
        assert_eq!(rest(session.execute(wrong)).unwrap_err().message, message);
    }
}

fn a_changed_row_counts_once() {
    let (engine, sandbox) = (Engine::default(), Sandbox::new());
    let mut session =
        sandbox.session_on(&engine, skep::process_host(), Policy::unrestricted(), &[]);
    let merge = "MERGE INTO t USING (SELECT explode(array(1, 2, 3, 8, 9)) AS id) s ON t.id = s.id
        WHEN MATCHED AND s.id = 1 THEN DELETE WHEN MATCHED AND s.id = 2 THEN UPDATE SET n = 5
        WHEN NOT MATCHED THEN INSERT VALUES (s.id, 0)";
    for (statement, rows) in [
        (
            "CREATE TRANSACTIONAL TABLE t STORED AS ORC AS SELECT stack(3, 1, 0, 2, 0, 3, 0) AS (id, n)",
            3,
        ),
        ("UPDATE t SET n = 1 WHERE id > 1", 2),
        (merge, 4),
        ("DELETE FROM t WHERE n = 0", 2),
        ("DELETE FROM t WHERE n = 0", 0),
    ] {
        let Some(Event::Finished(report)) = session.execute(statement).last() else { panic!() };
        assert_eq!(report.rows_written, Some(rows), "{statement}");
    }
}

fn a_session_knows_only_its_own_host() {
    let (engine, sandbox) = (Engine::default(), Sandbox::new());
    for (name, hours) in [("ana", 1), ("ben", -7)] {
        sandbox.write(&format!("{name}/own.csv"), format!("who\n{name}\n"));
        let folder = sandbox.tmp().join(name);
        let host = Host {
            user: name.into(),
            variables: [("WHO", name), ("PATH", "/usr/bin:/bin")]
                .map(|(k, v)| (k.into(), v.into()))
                .into(),
            working_folder: Some(folder.clone()),
            temp_folder: folder.join("missing"),
            time_zone: jiff::tz::TimeZone::fixed(jiff::tz::offset(hours)),
            ..Host::default()
        };
        let mut session = sandbox.session_on(&engine, host, Policy::unrestricted(), &[]);
        let mut run = |script| printed_by(&mut session, script);
        let own =
            "SELECT current_user(), '${env:WHO}', who, in_file(who, 'own.csv') FROM 'own.csv'";
        assert_eq!(run(own).lines, [format!("{name}\t{name}\t{name}\ttrue")]);
        let noon = run(
            "SELECT substr(cast(cast('2024-01-01 12:00:00 UTC' AS TIMESTAMP WITH LOCAL TIME ZONE) AS STRING), 12, 2)",
        );
        assert_eq!(noon.lines, [format!("{:02}", 12 + hours)]);
        assert_eq!(run("!cat own.csv").lines, ["who", name]);
        assert_eq!(run("!env").lines, ["PATH=/usr/bin:/bin".to_owned(), format!("WHO={name}")]);
        let failure = run("SELECT TRANSFORM(1) USING 'cat'").failure.unwrap();
        assert!(failure.error.message.contains(&format!("{name}/missing")), "{failure}");
        assert!(run("SELECT '${env:HOME}'").failure.is_some());
    }
}
