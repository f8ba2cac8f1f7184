//! The prompt, driven through a pseudo-terminal.

use std::os::unix::fs::PermissionsExt;

use rexpect::session::{PtySession, spawn_command};

use super::Test;
use super::command_line::ENDLESS;
use crate::harness::Sandbox;

pub const TESTS: &[Test] = tests![
    a_statement_may_span_lines,
    tab_completes_by_context,
    ctrl_c_cancels_and_the_prompt_lives_on,
    history_is_private_and_outlives_the_session,
    colours_are_used_unless_refused,
    data_cannot_drive_the_terminal,
    a_long_result_goes_to_the_pager,
    beeline_has_the_prompt_too,
];

/// What the line editor sends when it starts to read: the request for bracketed paste.
const READING: &str = "\x1b[?2004h";

struct Terminal(PtySession);

impl Terminal {
    fn open(sandbox: &Sandbox, no_colour: &str) -> Self {
        Self::with(sandbox, &[], &[("NO_COLOR", no_colour)])
    }

    fn with(sandbox: &Sandbox, arguments: &[&str], environment: &[(&str, &str)]) -> Self {
        let template = sandbox.skep(arguments);
        // A new command, since the sandbox's has no standard input.
        let mut command = std::process::Command::new(template.get_program());
        command.args(template.get_args()).env_clear().current_dir(sandbox.tmp());
        command.env("HOME", sandbox.tmp()).env("TERM", "xterm").envs(environment.iter().copied());
        let mut terminal = Self(spawn_command(command, Some(120_000)).unwrap());
        terminal.until(READING);
        terminal
    }

    fn press(&mut self, keys: &str) {
        self.0.send(keys).unwrap();
        self.0.flush().unwrap();
    }

    /// What is shown before `text`.
    #[track_caller]
    fn until(&mut self, text: &str) -> String {
        self.0.exp_string(text).unwrap()
    }

    /// What is shown until the next prompt.
    #[track_caller]
    fn enter(&mut self, keys: &str) -> String {
        self.press(&format!("{keys}\r"));
        self.until(READING)
    }

    fn leave(mut self, keys: &str) {
        self.press(keys);
        self.0.exp_eof().unwrap();
    }
}

#[track_caller]
fn assert_shows(screen: &str, text: &str) {
    assert!(screen.contains(text), "{text:?} is not in {screen:?}");
}

fn a_statement_may_span_lines() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, "1");
    let screen = terminal.enter("SELECT 'a;' AS s,\r  6 * 7\r;");
    assert_shows(&screen, " 42 ");
    assert_shows(&screen, "1 row in ");
    assert_shows(&terminal.enter("SELECT nope;"), "FAILED: ");
    let written = terminal.enter("CREATE TABLE t AS SELECT 1 AS a; INSERT INTO t VALUES (2), (3);");
    assert!(
        written.contains("1 row written in ") && written.contains("2 rows written in "),
        "{written:?}"
    );
    assert_shows(&terminal.enter("help"), "Ctrl-R");
    terminal.leave("quit\r");
}

fn tab_completes_by_context() {
    let mut sandbox = Sandbox::new();
    sandbox.lines("CREATE TABLE harvest AS SELECT 1234 AS kilograms");
    let mut terminal = Terminal::open(&sandbox, "1");
    assert_shows(
        &terminal.enter("sele\t max(h.kilograms) + 1 from harv\t h where h.ki\t > 0;"),
        " 1235 ",
    );
    assert_shows(&terminal.enter("from harvest select levensh\t('abc', kil\t) * 1001;"), " 4004 ");
    assert_shows(&terminal.enter("set hive.mapjoin.smallt\t;"), "filesize=25000000");
    terminal.leave("\x04");
}

fn ctrl_c_cancels_and_the_prompt_lives_on() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, "1");
    terminal.press("SELECT 'abandoned\x03");
    terminal.until(READING);
    terminal.press(&format!("SELECT max(hash(x)) FROM ({ENDLESS}) e;\r"));
    terminal.until("VERTICES");
    terminal.until("RUNNING");
    terminal.press("\x03");
    assert_shows(&terminal.until(READING), "cancelled");
    assert_shows(&terminal.enter("SELECT 6 * 7;"), " 42 ");
    terminal.leave("exit;\r");
}

fn history_is_private_and_outlives_the_session() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, "1");
    terminal.enter("SELECT 111 *\r3;");
    terminal.enter("SELECT 222 * 2;");
    terminal.enter("SET my.api_key=hush;");
    terminal.enter("CREATE TABLE t (a INT) TBLPROPERTIES ('password'='hush');");
    terminal.enter("SELECT 'jdbc:mysql://db?password=hush';");
    terminal.leave("\x04");
    let history = crate::harness::files(sandbox.tmp().to_str().unwrap(), "**/skep/history");
    assert_eq!(history[0].1.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let mut terminal = Terminal::open(&sandbox, "1");
    assert_shows(&terminal.enter("\x1b[A"), " 444 ");
    assert_shows(&terminal.enter("\x12111"), " 333 ");
    terminal.leave("\x04");
}

fn colours_are_used_unless_refused() {
    let style = regex::Regex::new(r"\x1b\[[0-9;]*m").unwrap();
    for (no_colour, styled) in [("", true), ("1", false)] {
        let sandbox = Sandbox::new();
        let mut terminal = Terminal::open(&sandbox, no_colour);
        let screen = terminal.enter("SELECT NULL; SELECT nope;");
        assert_eq!(style.is_match(&screen), styled, "{screen:?}");
        assert_eq!(screen.contains("\x1b[1;34mSELECT"), styled, "{screen:?}");
        terminal.leave("\x04");
    }
}

fn data_cannot_drive_the_terminal() {
    const HOSTILE: &str = "a\x1b]0x\x07\u{9b}\u{202e}";
    let sandbox = Sandbox::new();
    sandbox.write(&format!("in/{HOSTILE}.csv"), format!("{HOSTILE}\n{HOSTILE}\n"));
    sandbox.write("in/also.txt", "");
    sandbox.write("bad.hql", format!("SELECT `{HOSTILE}`"));
    let formats = skep::settings::OUTPUT_FORMATS.iter();
    let queries = formats.map(|f| format!("SET skep.output.format={f}; SELECT * FROM 'in/*.csv';"));
    let others = ["dfs -ls in;", "dfs -cat in/*;", "source bad.hql;"].map(String::from);
    let is_raw =
        |screen: &str| ["\x1b]", "\u{9b}", "\u{202e}"].iter().any(|raw| screen.contains(raw));
    let mut terminal = Terminal::open(&sandbox, "1");
    for statement in queries.chain(others) {
        let screen = terminal.enter(&statement);
        assert!(screen.contains("\\u009b\\u202e") && !is_raw(&screen), "{screen:?}");
    }
    assert!(!is_raw(&terminal.enter("dfs -ls in/a\t;")));
    terminal.leave("\x04");
    let piped =
        crate::harness::Finished::of(&mut sandbox.skep(&["-e", "SELECT * FROM 'in/*.csv'"]));
    assert_eq!(piped.stdout, format!("{HOSTILE}\n"));
}

fn a_long_result_goes_to_the_pager() {
    const LONG: &str = "SELECT posexplode(split(space(499), ' '));";
    let sandbox = Sandbox::new();
    let paged = || std::fs::read_to_string(sandbox.tmp().join("paged")).unwrap_or_default();
    let environment = [("NO_COLOR", "1"), ("PAGER", "/usr/bin/head -n 600 > paged")];
    let mut terminal = Terminal::with(&sandbox, &[], &environment);
    assert_shows(&terminal.enter("SELECT 6 * 7;"), " 42 ");
    assert_eq!(paged(), "");
    let screen = terminal.enter(LONG);
    assert!(screen.contains("500 rows in ") && !screen.contains(" 250 "), "{screen:?}");
    assert!(paged().contains("│ int │") && paged().contains("│ 250 │"), "{}", paged());
    // Leaving the pager stops the statement.
    assert_shows(&terminal.enter(&format!("SET skep.output.format=csv2; {ENDLESS};")), "Stopped");
    let unpaged = format!("SET skep.output.format=box; SET skep.output.pager=false; {LONG}");
    assert_shows(&terminal.enter(&unpaged), "40 of 500 rows shown");
    terminal.leave("\x04");
}

fn beeline_has_the_prompt_too() {
    let mut sandbox = Sandbox::new();
    sandbox.lines("CREATE TABLE harvest AS SELECT 1234 AS kilograms");
    let mut terminal = Terminal::with(&sandbox, &["-u", "jdbc:hive2://"], &[("NO_COLOR", "1")]);
    terminal.enter("!connect jdbc:hive2:// maya hush");
    terminal.press(&format!("SELECT max(hash(x)) FROM ({ENDLESS}) e;\r"));
    terminal.until("RUNNING");
    terminal.press("\x03");
    assert_shows(&terminal.until(READING), "cancelled");
    terminal.enter("!go 0");
    let screen = terminal.enter("SELECT *\rFROM harv\t;");
    assert!(screen.contains("0: jdbc:hive2://> ") && screen.contains("| 1234 "), "{screen:?}");
    terminal.leave("!q\r");
    let history = crate::harness::files(sandbox.tmp().to_str().unwrap(), "**/skep/history");
    let history = std::fs::read_to_string(&history[0].1).unwrap();
    assert!(history.contains("!go 0") && !history.contains("hush"), "{history}");
}
