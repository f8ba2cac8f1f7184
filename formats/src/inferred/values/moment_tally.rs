//! Which order of day and month, and which type, fit all the dates of a column.

use skep_types::HiveType;

use super::moment::{Day, Moment, Order};
use super::verdict::{Customs, Example, Verdict, note};
use crate::caveats::Caveat;
use crate::file_options::literal;

#[derive(Default)]
pub struct Moments {
    pub count: usize,
    has_clock: bool,
    /// For each order, a value that it cannot read.
    misfits: [Example; 3],
    /// One that does not say its order, with its separator and whether its year is short.
    unordered: Option<(String, u8, bool)>,
    /// Whether two orders have read a value differently.
    is_ambiguous: bool,
}

impl Moments {
    pub fn add(&mut self, moment: Moment, text: &str) {
        self.count += 1;
        self.has_clock |= moment.clock.is_some();
        let Day::Either { days, separator, has_short_year } = moment.day else { return };
        for (misfit, _) in self.misfits.iter_mut().zip(days).filter(|(_, days)| days.is_none()) {
            note(misfit, text);
        }
        let is_ambiguous = moment.days(None).is_none();
        if self.unordered.is_none() || is_ambiguous && !self.is_ambiguous {
            self.unordered = Some((literal(text), separator, has_short_year));
        }
        self.is_ambiguous |= is_ambiguous;
    }

    pub fn judge(&self, customs: &Customs, verdict: &mut Verdict) -> Option<Caveat> {
        verdict.ty = if self.has_clock { HiveType::Timestamp } else { HiveType::Date };
        verdict.spelling.order = customs.order;
        let (value, separator, has_short_year) = self.unordered.as_ref()?;
        let option = |order: &Order| {
            let year = if *has_short_year { "yy" } else { "yyyy" };
            let parts = [["dd", "MM", year], ["MM", "dd", year], [year, "MM", "dd"]];
            format!(
                "(date_format='{}')",
                parts[*order as usize].join(&char::from(*separator).to_string())
            )
        };
        let misfit = |order: Order| self.misfits[order as usize].as_deref();
        let fitting: Vec<_> =
            Order::ALL.into_iter().filter(|order| misfit(*order).is_none()).collect();
        let options = fitting.iter().map(option).collect::<Vec<_>>().join(" or ");
        verdict.spelling.order = match (customs.order, &fitting[..]) {
            (_, []) => {
                let [one, other] = [Order::DayFirst, Order::MonthFirst]
                    .map(|order| misfit(order).unwrap_or(value));
                return Some(Caveat::Unreadable(format!(
                    "it has both the month first, as in {one}, and the day first, as in {other}. Mend the file"
                )));
            }
            (Some(order), _) => match misfit(order) {
                Some(misfit) => {
                    return Some(Caveat::Unreadable(format!(
                        "{misfit} does not fit date_format. Make that {options}"
                    )));
                }
                None => Some(order),
            },
            (None, [only]) => Some(*only),
            // Those who write dots put the day first.
            (None, [Order::DayFirst, ..]) if *separator == b'.' => Some(Order::DayFirst),
            (None, _) if !self.is_ambiguous => None,
            (None, _) => {
                verdict.is_open = true;
                return Some(Caveat::Unreadable(format!(
                    "in dates like {value}, nothing tells the day from the month. Add the option {options}"
                )));
            }
        };
        None
    }
}
