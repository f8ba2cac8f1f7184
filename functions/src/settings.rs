//! The settings that change what functions do.

use skep_types::settings::{Kind, Setting};

pub const COMPATIBILITY: Setting = Setting::new(
    "hive.compat",
    Kind::Text,
    "0.12",
    "With `0.13` or `latest`, the quotient of two integers is a DECIMAL instead of a DOUBLE.",
);

pub const SETTINGS: &[Setting] = &[COMPATIBILITY];
