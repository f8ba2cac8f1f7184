//! Values as people write them. A whole column is judged first, and then read in one way.

mod decode;
mod moment;
mod moment_tally;
mod number;
mod number_tally;
mod spelling;
mod tally;
mod texts;
mod verdict;

pub use self::decode::{Decoder, Misfit};
pub use self::moment::Calendar;
pub use self::spelling::Spelling;
pub use self::tally::{Class, Tally};
pub use self::texts::{Cell, Escapes, Source, Syntax, Texts};
pub use self::verdict::{Customs, Verdict};
