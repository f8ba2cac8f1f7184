//! The settings of stores.

use skep_types::settings::{Kind, Setting};

pub const DEFAULT_FILE_SYSTEM: Setting = Setting::new(
    "fs.defaultFS",
    Kind::Text,
    "file:///",
    "Where a path without a scheme is, in LOCATION, LOAD DATA, INSERT OVERWRITE DIRECTORY and `dfs`.",
);

pub const SETTINGS: &[Setting] = &[DEFAULT_FILE_SYSTEM];
