//! The exit statuses that no statement chooses.

// The Hive CLI's.
pub const BAD_ARGUMENTS: u8 = 1;
pub const USAGE: u8 = 2;
pub const NO_SCRIPT: u8 = 3;

// A shell's, for a program that a signal ended.
pub const INTERRUPTED: u8 = 130;
pub const PIPE_CLOSED: u8 = 141;
