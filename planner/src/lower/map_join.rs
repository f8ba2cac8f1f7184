//! Which side of a join to hash, and whether that makes it a MapJoin.

use skep_dag::settings::memory_limit;
use skep_types::QueryContext;
use skep_types::shortcuts::{SWITCHED_OFF, Shortcut};

use crate::cost::Matching;
use crate::cost::model::{BROKEN_STAR, HashJoin, Key, Side, TABLE_ROW_BYTES};
use crate::explain::bytes;
use crate::plan::JoinKind;
use crate::settings::{
    AUTO_CONVERT_JOIN, NO_CONDITIONAL_TASK, NO_CONDITIONAL_TASK_SIZE, SMALL_TABLE_SIZE,
};

/// The share of a side's work that is saved for each row that a runtime filter keeps from it.
const AVOIDABLE_WORK: f64 = 0.5;

/// A side within the limits gives a MapJoin. Only beyond this many rows may a shuffle join that
/// hashes the other side be chosen for being cheaper.
const SURE_MAP_JOIN_ROWS: f64 = 500_000.0;

/// One side of the join.
pub(super) struct Candidate<'a> {
    pub side: Side,
    /// What counts against the limit for one small side.
    pub size: f64,
    /// The bytes of a row in a hash table, with its keys.
    pub hashed_width: f64,
    pub work: f64,
    /// The memory of the hash tables that its vertex already probes.
    pub table_bytes: f64,
    pub hint: Option<&'a str>,
}

impl Candidate<'_> {
    pub fn memory(&self) -> f64 {
        self.side.rows * (self.hashed_width + TABLE_ROW_BYTES)
    }
}

pub(super) struct Choice {
    pub hash_left: bool,
    pub method: Method,
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    MapJoin,
    /// It becomes a MapJoin if the hashed side turns out to be within this many bytes.
    Shuffle(Option<u64>),
}

pub(super) struct Chooser<'a> {
    pub kind: JoinKind,
    pub left: Candidate<'a>,
    pub right: Candidate<'a>,
    pub matching: Matching,
    pub context: &'a QueryContext,
}

impl Chooser<'_> {
    pub fn choose(&self) -> Choice {
        let hinted = |hash_left: bool| self.candidates(hash_left).1.hint;
        let obeyed = [false, true]
            .into_iter()
            .filter(|&left| hinted(left).is_some() && self.obstacle(left).is_none());
        let obeyed =
            obeyed.min_by(|&a, &b| self.candidates(a).1.size.total_cmp(&self.candidates(b).1.size));
        let mut refusal = None;
        for hash_left in [true, false].into_iter().filter(|&left| Some(left) != obeyed) {
            let Some(alias) = hinted(hash_left) else { continue };
            let why =
                self.obstacle(hash_left).unwrap_or_else(|| "one side of a join must stream".into());
            self.context.warnings.add(format!("the MAPJOIN hint for {alias} is not obeyed: {why}"));
            refusal = Some(format!("the hint for {alias} cannot be obeyed: {why}"));
        }
        if let Some((hash_left, alias)) = obeyed.and_then(|left| Some((left, hinted(left)?))) {
            return Choice {
                hash_left,
                method: Method::MapJoin,
                reason: format!("the MAPJOIN hint names {alias}"),
            };
        }
        let mut choice = self.automatic(false);
        if !matches!(self.kind, JoinKind::Mark(_) | JoinKind::Single) {
            let other = self.automatic(true);
            let is_sure = |choice: &Choice| {
                let rows = self.candidates(choice.hash_left).1.side.rows;
                choice.method == Method::MapJoin && rows <= SURE_MAP_JOIN_ROWS
            };
            let prefers_other = match (choice.method, other.method) {
                (_, Method::Shuffle(_)) if is_sure(&choice) => false,
                (Method::Shuffle(_), _) if is_sure(&other) => true,
                _ => self.cost(&other) < self.cost(&choice),
            };
            if prefers_other {
                choice = other;
            }
        }
        if let Some(reason) = refusal {
            choice.reason = reason;
            if choice.method == Method::MapJoin {
                choice.method =
                    Method::Shuffle(Some(self.context.settings.bytes(&SMALL_TABLE_SIZE)));
            }
        }
        choice
    }

    /// The probe side and the build side.
    fn candidates(&self, hash_left: bool) -> (&Candidate<'_>, &Candidate<'_>) {
        if hash_left { (&self.right, &self.left) } else { (&self.left, &self.right) }
    }

    /// Why the join's type does not let that side be a MapJoin's small one.
    fn obstacle(&self, hash_left: bool) -> Option<String> {
        let name = match self.kind {
            JoinKind::Right => return Some("a right outer join is never a MapJoin".into()),
            JoinKind::Full => return Some("a full outer join is never a MapJoin".into()),
            JoinKind::Inner => return None,
            JoinKind::Left => "a left outer join",
            JoinKind::Semi => "a left semi join",
            JoinKind::Anti => "an anti join",
            JoinKind::Mark(_) | JoinKind::Single => "a subquery's join",
        };
        hash_left.then(|| format!("only the right side of {name} can be a MapJoin's small side"))
    }

    fn automatic(&self, hash_left: bool) -> Choice {
        let Some(obstacle) = self.obstacle(hash_left) else {
            return self.by_settings(hash_left, "hashed");
        };
        let left_is_smaller = format!("the left side is far smaller, and {obstacle}");
        let reason = match (self.kind, self.by_settings(false, "right")) {
            (JoinKind::Right | JoinKind::Full, _) => obstacle,
            (_, Choice { method: Method::MapJoin, .. }) => left_is_smaller,
            (_, Choice { method: Method::Shuffle(None), reason, .. }) => reason,
            (_, Choice { reason, .. }) => format!("{reason}; {left_is_smaller}"),
        };
        Choice { hash_left, method: Method::Shuffle(None), reason }
    }

    /// `side` is what the reason calls the hashed one.
    fn by_settings(&self, hash_left: bool, side: &str) -> Choice {
        let choice = |method, reason| Choice { hash_left, method, reason };
        let (settings, (probe, build)) = (&*self.context.settings, self.candidates(hash_left));
        if !settings.boolean(&AUTO_CONVERT_JOIN) {
            return choice(Method::Shuffle(None), format!("{} is false", AUTO_CONVERT_JOIN.key));
        }
        if !Shortcut::MapJoins.is_on() {
            let (key, name) = (SWITCHED_OFF.key, Shortcut::MapJoins.name());
            return choice(Method::Shuffle(None), format!("{key} has {name} off"));
        }
        let limit = settings.bytes(&SMALL_TABLE_SIZE);
        if !settings.boolean(&NO_CONDITIONAL_TASK) {
            let reason = format!("{} is false, so the real size decides", NO_CONDITIONAL_TASK.key);
            return choice(Method::Shuffle(Some(limit)), reason);
        }
        let total_limit = match settings.bytes(&NO_CONDITIONAL_TASK_SIZE) {
            0 => memory_limit(settings) / 4,
            limit => limit,
        };
        let shuffle = Method::Shuffle(Some(limit.min(total_limit)));
        let against_limit = |relation: &str| {
            format!(
                "the {side} side's {} are {relation} {} ({limit})",
                bytes(build.size),
                SMALL_TABLE_SIZE.key
            )
        };
        let total = probe.table_bytes + build.memory();
        if build.size > limit as f64 {
            choice(shuffle, against_limit("over"))
        } else if total > total_limit as f64 {
            let key = NO_CONDITIONAL_TASK_SIZE.key;
            choice(
                shuffle,
                format!(
                    "the vertex's hash tables would take {}, over {key} ({total_limit})",
                    bytes(total)
                ),
            )
        } else {
            choice(Method::MapJoin, against_limit("within"))
        }
    }

    /// The share of the probe side's rows that no runtime filter drops.
    pub fn probing(&self, hash_left: bool) -> f64 {
        use JoinKind::*;
        let pairs = self.left.side.rows * self.matching.matches;
        match (self.kind, hash_left) {
            _ if self.matching.key == Key::None => 1.0,
            (Inner | Semi | Right, false) => self.matching.matched,
            (Inner | Semi | Anti | Left, true) => (pairs / self.right.side.rows).min(1.0),
            _ => 1.0,
        }
    }

    fn cost(&self, choice: &Choice) -> f64 {
        let ((probe, build), probing) =
            (self.candidates(choice.hash_left), self.probing(choice.hash_left));
        let join = HashJoin {
            probe: probe.side,
            build: build.side,
            probing: probe.side.rows * probing,
            output: self.left.side.rows * self.matching.fanout(self.kind),
            key: self.matching.key,
            broadcast: choice.method == Method::MapJoin,
        };
        let breaks_star = choice.hash_left && build.table_bytes > 0.0;
        let avoided = (1.0 - probing) * AVOIDABLE_WORK * probe.work;
        join.cost() - avoided + if breaks_star { BROKEN_STAR } else { 0.0 }
    }
}
