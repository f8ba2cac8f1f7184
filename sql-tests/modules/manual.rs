//! The README and the pages under `docs/` say what is so.
//!
//! A page's `console` and `sql` blocks run in order, in one folder that has `testdata/`. In a
//! `console` block, each `$ ` line must print the lines after it, where `...` stands for any text.
//! An `sql` block must succeed. One whose first line is `-- NAME.hql` is saved as that file instead.

use std::fs;
use std::path::Path;

use regex::Regex;

use super::Test;
use crate::harness::{Finished, ROOT, Sandbox, files};

pub const TESTS: &[Test] =
    tests![examples_work, links_lead_somewhere, the_settings_page_is_current];

fn pages() -> impl Iterator<Item = (String, String)> {
    let paths = [files("", "README.md"), files("", "docs/*.md")].concat();
    paths.into_iter().map(|(name, path)| (name, fs::read_to_string(path).unwrap()))
}

fn examples_work() {
    let blocks = Regex::new(r"(?ms)^```(\w*)\n(.*?)^```$").unwrap();
    let file_name = Regex::new(r"^-- (\S+\.hql)\n").unwrap();
    for (page, text) in pages() {
        let mut sandbox = Sandbox::working_in_tmp();
        std::os::unix::fs::symlink(
            Path::new(ROOT).join("testdata"),
            sandbox.tmp().join("testdata"),
        )
        .unwrap();
        for (_, [language, block]) in blocks.captures_iter(&text).map(|found| found.extract()) {
            match (language, file_name.captures(block)) {
                ("sql", Some(name)) => sandbox.write(&name[1], block),
                ("sql", None) => _ = sandbox.lines(block),
                ("console", _) => replay(&page, block, &sandbox),
                _ => {}
            }
        }
    }
}

fn replay(page: &str, block: &str, sandbox: &Sandbox) {
    for step in format!("\n{}", block.trim_end()).replace("\\\n", "").split("\n$ ").skip(1) {
        let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
        let script = format!("exec 2>&1; {}", command.replace("cargo run -q --release --", "skep"));
        let printed = Finished::of(sandbox.command("bash").args(["-c", &script])).stdout;
        let pattern = format!("(?s)^{}$", regex::escape(expected).replace(r"\.\.\.", ".*"));
        let matches = Regex::new(&pattern).unwrap().is_match(printed.trim_end());
        assert!(matches, "{page}: {command}\nshould print\n{expected}\nbut prints\n{printed}");
    }
}

fn links_lead_somewhere() {
    let links = Regex::new(r"\]\(([\w./-]+\.md)(?:#[\w-]+)?\)").unwrap();
    for (page, text) in pages() {
        for link in links.captures_iter(&text) {
            assert!(
                Path::new(ROOT).join(&page).with_file_name(&link[1]).exists(),
                "{page}: {}",
                &link[1]
            );
        }
    }
}

fn the_settings_page_is_current() {
    let (path, page) = (Path::new(ROOT).join("docs/settings.md"), skep::settings::reference_page());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "run this test with UPDATE_DOCS=1");
}
