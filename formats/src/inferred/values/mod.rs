//! Values as people write them. A whole column is judged first, and then read in one way.

mod decode;
mod moment;
mod number;
mod spelling;
mod tally;
mod texts;

pub use self::decode::{Decoder, Misfit};
pub use self::moment::Calendar;
pub use self::spelling::Spelling;
pub use self::tally::{Class, Customs, Tally, Verdict};
pub use self::texts::{Cell, Escapes, Source, Syntax, Texts};
