//! Processes move amounts between the rows of one transactional table, and are killed at random.
//!
//! Each transfer is one MERGE, which also inserts a receipt with the transfer's number. Every read
//! must see the same total. At the end every acknowledged transfer has its receipt, and the balances
//! are exactly what the receipts add up to. `TRANSFER_KILLS` says how many processes to kill.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use super::Test;
use crate::harness::Sandbox;

pub const TESTS: &[Test] = tests![no_transfer_is_lost_or_half_made_when_writers_are_killed];

const PROCESSES: usize = 8;
const USUAL_KILLS: usize = 16;
const ACCOUNTS: usize = 12;
const OPENING_BALANCE: i64 = 1000;
/// In each process's script. Its kill comes after a few of them.
const TRANSFERS: usize = 8;

/// Receipts are numbered from `ACCOUNTS`, and each number stands for one transfer.
fn transfer(receipt: usize) -> [(usize, i64); 2] {
    let mut random = fastrand::Rng::with_seed(receipt as u64);
    let (from, amount) = (random.usize(..ACCOUNTS), random.i64(1..100));
    [(from, -amount), ((from + random.usize(1..ACCOUNTS)) % ACCOUNTS, amount)]
}

fn script(first: usize) -> String {
    let step = |receipt: usize| {
        let [(from, taken), (to, given)] = transfer(receipt);
        let upkeep = match fastrand::usize(..8) {
            0 => {
                format!("ALTER TABLE accounts PARTITION (branch={}) COMPACT 'minor';", receipt % 2)
            }
            1 => {
                format!("ALTER TABLE accounts PARTITION (branch={}) COMPACT 'major';", receipt % 2)
            }
            2 => format!("UPDATE accounts SET balance = balance WHERE id = {from};"),
            _ => String::new(),
        };
        format!(
            "MERGE INTO accounts a
             USING (SELECT stack(3, {from}, {taken}, {to}, {given}, {receipt}, 0) AS (id, amount)) m
             ON a.id = m.id
             WHEN MATCHED THEN UPDATE SET balance = a.balance + m.amount
             WHEN NOT MATCHED THEN INSERT VALUES (m.id, 0, m.id % 2);
             SELECT 'made', {receipt};
             {upkeep}
             SELECT 'total', sum(balance), count(if(id < {ACCOUNTS}, 1, NULL)) FROM accounts;"
        )
    };
    (first..first + TRANSFERS).map(step).collect()
}

/// Runs a script until its kill. Gives the receipts that it acknowledged, and whether it was killed.
fn run_and_kill(mut command: Command) -> (Vec<usize>, bool) {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut output, mut printed) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    let (start, steps) = (Instant::now(), fastrand::u32(1..4));
    for _ in 0..2 * steps {
        output.read_line(&mut printed).unwrap();
    }
    // Anywhere within a step, however long those take on this machine.
    std::thread::sleep((start.elapsed() / steps).mul_f64(fastrand::f64()));
    child.kill().unwrap();
    output.read_to_string(&mut printed).unwrap();
    let ended = child.wait_with_output().unwrap();
    let is_killed = ended.status.signal().is_some();
    assert!(is_killed || ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));

    let total = format!("total\t{}\t{ACCOUNTS}", OPENING_BALANCE * ACCOUNTS as i64);
    let mut made = Vec::new();
    for line in printed.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        match line.strip_prefix("made\t") {
            Some(receipt) => made.push(receipt.parse().unwrap()),
            None => assert_eq!(line, total),
        }
    }
    (made, is_killed)
}

fn no_transfer_is_lost_or_half_made_when_writers_are_killed() {
    let wanted =
        std::env::var("TRANSFER_KILLS").map_or(USUAL_KILLS, |kills| kills.parse().unwrap());
    let mut sandbox = Sandbox::new();
    let opening = (0..ACCOUNTS).map(|id| format!("({id}, {OPENING_BALANCE}, {})", id % 2));
    sandbox.lines(&format!(
        "CREATE TRANSACTIONAL TABLE accounts (id INT, balance BIGINT) PARTITIONED BY (branch INT)
         STORED AS ORC;
         INSERT INTO accounts VALUES {}",
        Vec::from_iter(opening).join(", ")
    ));
    let (next_receipt, kills) = (AtomicUsize::new(ACCOUNTS), AtomicUsize::new(0));
    let skep = sandbox.skep(&["-S", "-e"]);
    let keep_transferring = || {
        let mut acknowledged = Vec::new();
        while kills.fetch_add(1, Relaxed) < wanted {
            let mut is_killed = false;
            while !is_killed {
                let mut command = Command::new(skep.get_program());
                command.env_clear().envs(skep.get_envs().filter_map(|(k, v)| Some((k, v?))));
                command.current_dir(skep.get_current_dir().unwrap()).args(skep.get_args());
                command.arg(script(next_receipt.fetch_add(TRANSFERS, Relaxed)));
                let made;
                (made, is_killed) = run_and_kill(command);
                acknowledged.extend(made);
            }
        }
        acknowledged
    };
    let acknowledged: BTreeSet<usize> = std::thread::scope(|scope| {
        let workers = Vec::from_iter((0..PROCESSES).map(|_| scope.spawn(keep_transferring)));
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });

    let receipts = sandbox.lines(&format!("SELECT id FROM accounts WHERE id >= {ACCOUNTS}"));
    let stored: BTreeSet<usize> = receipts.iter().map(|id| id.parse().unwrap()).collect();
    assert_eq!(stored.len(), receipts.len(), "a transfer was made twice");
    assert!(acknowledged.len() >= wanted && acknowledged.is_subset(&stored));
    let mut balances = [OPENING_BALANCE; ACCOUNTS];
    stored.into_iter().flat_map(transfer).for_each(|(id, amount)| balances[id] += amount);
    let query = format!("SELECT balance FROM accounts WHERE id < {ACCOUNTS} ORDER BY id");
    assert_eq!(sandbox.lines(&query), balances.map(|balance| balance.to_string()));
}
