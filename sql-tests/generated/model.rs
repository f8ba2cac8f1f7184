//! A transactional table as a list of rows, and drawn statements that say what they do to it.

use super::draw::Draw;

/// Few enough for conditions, joins and partitions to meet.
const IDS: usize = 60;
const PARTITIONS: [Option<i64>; 4] = [Some(1), Some(2), Some(3), None];

/// `id` is what MERGE joins by and buckets go by, and `p` is the partition key, if there is one.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub id: i64,
    pub n: Option<i64>,
    pub s: Option<String>,
    pub p: Option<i64>,
}

fn spelled<T: ToString>(value: &Option<T>) -> String {
    value.as_ref().map_or("NULL".into(), T::to_string)
}

impl Row {
    pub fn draw(draw: &Draw) -> Self {
        Self {
            id: draw.number(..IDS) as i64,
            n: (!draw.one_in(6)).then(|| draw.number(..20) as i64),
            s: (!draw.one_in(6)).then(|| draw.pick(&["a", "bb", "a longer text than most"]).into()),
            p: draw.pick(&PARTITIONS),
        }
    }

    pub fn printed(&self) -> String {
        format!("{}\t{}\t{}\t{}", self.id, spelled(&self.n), spelled(&self.s), spelled(&self.p))
    }
}

pub fn values(rows: &[Row]) -> String {
    let row = |Row { id, n, s, p }: &Row| {
        let s = spelled(&s.as_ref().map(|text| format!("'{text}'")));
        format!("({id}, {}, {s}, {})", spelled(n), spelled(p))
    };
    format!("VALUES {}", Vec::from_iter(rows.iter().map(row)).join(", "))
}

/// Of one row.
pub enum Condition {
    IdBetween(i64, i64),
    IdDivides(i64),
    Below(i64),
    NoText,
    InPartition(i64),
    Not(Box<Condition>),
    Either(Box<[Condition; 2]>),
    Both(Box<[Condition; 2]>),
}

impl Condition {
    pub fn draw(draw: &Draw) -> Self {
        let (number, pair) =
            (|most| draw.number(1..most) as i64, || [(); 2].map(|()| Self::draw(draw)));
        match draw.number(..10) {
            0 | 1 => {
                let least = number(IDS);
                Self::IdBetween(least, least + number(15))
            }
            2 => Self::IdDivides(number(7) + 1),
            3 | 4 => Self::Below(number(15)),
            5 => Self::NoText,
            6 => Self::InPartition(number(4)),
            7 => Self::Not(Box::new(Self::draw(draw))),
            8 => Self::Either(Box::new(pair())),
            _ => Self::Both(Box::new(pair())),
        }
    }

    pub fn text(&self, alias: &str) -> String {
        match self {
            Self::IdBetween(least, most) => format!("{alias}.id BETWEEN {least} AND {most}"),
            Self::IdDivides(by) => format!("{alias}.id % {by} = 0"),
            Self::Below(bound) => format!("{alias}.n < {bound}"),
            Self::NoText => format!("{alias}.s IS NULL"),
            Self::InPartition(value) => format!("{alias}.p = {value}"),
            Self::Not(inner) => format!("NOT ({})", inner.text(alias)),
            Self::Either(two) => format!("({} OR {})", two[0].text(alias), two[1].text(alias)),
            Self::Both(two) => format!("({} AND {})", two[0].text(alias), two[1].text(alias)),
        }
    }

    pub fn value(&self, row: &Row) -> Option<bool> {
        // `decisive` settles the whole, whatever the other is.
        let combine = |two: &[Self; 2], decisive: bool| {
            let values = two.each_ref().map(|one| one.value(row));
            if values.contains(&Some(decisive)) { Some(decisive) } else { values[0].and(values[1]) }
        };
        match self {
            Self::IdBetween(least, most) => Some((*least..=*most).contains(&row.id)),
            Self::IdDivides(by) => Some(row.id % by == 0),
            Self::Below(bound) => row.n.map(|n| n < *bound),
            Self::NoText => Some(row.s.is_none()),
            Self::InPartition(value) => row.p.map(|p| p == *value),
            Self::Not(inner) => inner.value(row).map(|value| !value),
            Self::Either(two) => combine(two, true),
            Self::Both(two) => combine(two, false),
        }
    }

    pub fn holds(&self, row: &Row) -> bool {
        self.value(row) == Some(true)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Update,
    Delete,
}

/// A clause's condition, and whether it is of the source's row and not the table's.
struct Guard(Condition, bool);

/// Of the table `t` and the source `s`.
pub struct Merge {
    on: Option<Condition>,
    matched: Vec<(Action, Option<Guard>)>,
    inserts: Option<Option<Condition>>,
}

impl Merge {
    pub fn draw(draw: &Draw) -> Self {
        use Action::*;
        let actions: &[Action] = draw.pick(&[
            &[][..],
            &[Update],
            &[Update],
            &[Delete],
            &[Update, Delete],
            &[Delete, Update],
        ]);
        let clause = |(index, &action)| {
            let is_guarded = index + 1 < actions.len() || draw.one_in(2);
            (action, is_guarded.then(|| Guard(Condition::draw(draw), draw.one_in(2))))
        };
        let sometimes = || draw.one_in(3).then(|| Condition::draw(draw));
        Self {
            on: sometimes(),
            matched: actions.iter().enumerate().map(clause).collect(),
            inserts: (actions.is_empty() || !draw.one_in(4)).then(sometimes),
        }
    }

    pub fn text(&self, source: &str) -> String {
        let and = |condition: &Condition, alias| format!(" AND {}", condition.text(alias));
        let mut text = format!("MERGE INTO t USING {source} s ON t.id = s.id");
        text.extend(self.on.iter().map(|condition| and(condition, "t")));
        for (action, guard) in &self.matched {
            text += " WHEN MATCHED";
            text.extend(
                guard.iter().map(|Guard(own, is_source)| and(own, ["t", "s"][*is_source as usize])),
            );
            text += match action {
                Action::Update => " THEN UPDATE SET n = (t.n + s.n) % 20, s = s.s",
                Action::Delete => " THEN DELETE",
            };
        }
        if let Some(condition) = &self.inserts {
            text += " WHEN NOT MATCHED";
            text.extend(condition.iter().map(|condition| and(condition, "s")));
            text += " THEN INSERT VALUES (s.id, s.n, s.s, s.p)";
        }
        text
    }

    /// The rows that the table has afterwards. `None` if one of them has two matches.
    pub fn apply(&self, table: &[Row], source: &[Row]) -> Option<Vec<Row>> {
        let matches = |t: &Row, s: &Row| t.id == s.id && self.on.iter().all(|on| on.holds(t));
        let mut after = Vec::new();
        for t in table {
            let found = Vec::from_iter(source.iter().filter(|s| matches(t, s)));
            match found[..] {
                [s] => after.extend(self.when_matched(t, s)),
                [_, _, ..] if !self.matched.is_empty() => return None,
                _ => after.push(t.clone()),
            }
        }
        let is_inserted = |s: &&Row| {
            self.inserts.as_ref().is_some_and(|condition| condition.iter().all(|c| c.holds(s)))
                && !table.iter().any(|t| matches(t, s))
        };
        after.extend(source.iter().filter(is_inserted).cloned());
        Some(after)
    }

    fn when_matched(&self, t: &Row, s: &Row) -> Option<Row> {
        for (action, guard) in &self.matched {
            let value = |Guard(own, is_source): &Guard| own.value(if *is_source { s } else { t });
            match (guard.as_ref().map_or(Some(true), value), action) {
                (Some(true), Action::Delete) => return None,
                (Some(true), Action::Update) => {
                    let n = t.n.zip(s.n).map(|(old, added)| (old + added) % 20);
                    return Some(Row { n, s: s.s.clone(), ..t.clone() });
                }
                (Some(false), _) => {}
                // As in Hive, no later clause takes it.
                (None, _) => break,
            }
        }
        Some(t.clone())
    }
}
