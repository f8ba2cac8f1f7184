//! The settings of the Metastore and of locks.

use skep_types::settings::{Kind, Setting};

use crate::metastore::options::{COMPACT, FRAMED, SET_UGI, TIMEOUT, URIS, WITHOUT_LOCKS};

pub(crate) const LOCK_TIMEOUT: Setting = Setting::new(
    "skep.lock.timeout.seconds",
    Kind::Integer,
    "6000",
    "How long a statement waits for a table that another one is using.",
);

pub const SETTINGS: &[Setting] =
    &[URIS, TIMEOUT, SET_UGI, FRAMED, COMPACT, WITHOUT_LOCKS, LOCK_TIMEOUT];
