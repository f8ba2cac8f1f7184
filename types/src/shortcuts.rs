//! The one list of optional paths. None may change an answer, and each can be switched off.
//!
//! With all of them off, skep is a slow, plain engine, which generated tests compare the fast one
//! with. Kernels have no context to ask, so each thread knows the set of the statement that it
//! works for: see [`Shortcuts::enter`].

use std::cell::Cell;

use crate::settings::{Kind, Setting, Settings};
use crate::{Error, Result};

pub const SWITCHED_OFF: Setting = Setting::new(
    "skep.shortcuts.off",
    Kind::Text,
    "",
    "The [shortcuts](#shortcuts) not to take, separated by commas, or `all`. No answer depends on it.",
);

pub const RULES: Setting = Setting::new(
    "skep.optimizer.rules",
    Kind::Boolean,
    "true",
    "If false, the [shortcuts](#shortcuts) of the kind `rule` are off.",
);

/// Where a shortcut is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Rule,
    Plan,
    Scan,
    Cache,
    Operator,
    Kernel,
}

macro_rules! shortcuts {
    ($($stage:ident $variant:ident $name:literal $description:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Shortcut {
            $(#[doc = $description] $variant,)*
        }

        impl Shortcut {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn stage(self) -> Stage {
                match self { $(Self::$variant => Stage::$stage,)* }
            }

            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $description,)* }
            }
        }
    };
}

shortcuts! {
    Rule Simplification "simplification" "Constants are folded, and conditions simplified.";
    Rule MaterializedViews "materialized-views" "A fresh materialized view is read in place of its tables, if that is cheaper.";
    Rule DroppedSorts "dropped-sorts" "A sort whose order nothing sees is left out.";
    Rule EmptyInputs "empty-inputs" "What reads no rows is not run.";
    Rule FlatUnions "flat-unions" "A union of unions becomes one.";
    Rule MergedProjections "merged-projections" "Projections in a row become one.";
    Rule TidyAggregates "tidy-aggregates" "Repeated or needless keys and aggregates are left out.";
    Rule PushedLimits "pushed-limits" "A LIMIT moves towards the scans.";
    Rule ImpliedFilters "implied-filters" "Equalities and ORs give filters to further tables and columns.";
    Rule SimplerJoins "simpler-joins" "Outer joins become inner, semi or anti joins, and idle ones go.";
    Rule JoinOrder "join-order" "Joins run in the cheapest order.";
    Rule RankLimits "rank-limits" "A filter on a rank drops rows before their window is sorted.";
    Rule EarlySizes "early-sizes" "The size of a window's array is taken before the next window.";
    Rule MergedTotals "merged-totals" "Several totals over the same tables take one pass.";
    Rule SharedSubplans "shared-subplans" "An aggregation that is written twice runs once.";
    Rule InlinedViews "inlined-views" "A CTE or view that is read twice is repeated, if that is cheaper.";
    Rule RolledUpSets "rolled-up-sets" "A grouping set is computed from a finer one.";
    Rule SeparateExtremes "separate-extremes" "Beside a DISTINCT call, the least and greatest texts are not kept for each of its values.";
    Rule ConditionalCalls "conditional-calls" "Calls such as `sum(if(c, x, 0))` look only at their own rows, and DISTINCT ones of the same values share them.";
    Rule CountedCollections "counted-collections" "The size of a collected array is a count.";
    Rule LateColumns "late-columns" "A top-N of wide rows first finds its keys, and reads only the rows that have them.";
    Rule EarlyAggregation "early-aggregation" "Rows are aggregated before a join too.";
    Rule NumberedKeys "numbered-keys" "A small table's texts are grouped by number.";
    Rule CommonExpressions "common-expressions" "An expression that is written twice is computed once.";
    Rule FusedCalls "fused-calls" "A member of a `split` is taken without the array, and several JSON paths in one pass.";
    Rule SharedHashTables "shared-hash-tables" "MapJoins of the same rows probe one table.";
    Rule RuntimeFilters "runtime-filters" "A join's hashed keys filter the scans of its other side.";
    Plan PushedFilters "pushed-filters" "Filters move through subqueries, aggregations, unions and outer joins.";
    Plan PartitionPruning "partition-pruning" "Partitions that a filter rules out are not listed.";
    Plan ManifestPruning "manifest-pruning" "An Iceberg table's manifests and files are skipped by their partitions and bounds.";
    Plan LimitedListing "limited-listing" "Partitions are listed only until they are seen to have the rows of a LIMIT.";
    Plan Statistics "statistics" "Estimates come from ANALYZE and footers, and not only from sizes.";
    Plan MapJoins "map-joins" "A join with a small side becomes a MapJoin without a hint.";
    Plan SearchedJoins "searched-joins" "A join on a range, a band or an OR searches an index, and does not test every pair.";
    Plan GroupedWindows "grouped-windows" "A window keeps the partitions of the window before it.";
    Plan BucketJoins "bucket-joins" "Tables that are bucketed alike are joined bucket by bucket.";
    Scan ReaderFilters "reader-filters" "Readers test a filter before they decode other columns.";
    Scan BoundsPruning "bounds-pruning" "Stripes, row groups and pages are skipped by their statistics.";
    Scan BloomPruning "bloom-pruning" "Row groups are skipped by their Bloom filters.";
    Scan DictionaryFilters "dictionary-filters" "A filter tests each value of a dictionary once.";
    Scan WantedParts "wanted-parts" "Only the fields and members that a statement looks at are read.";
    Scan LineSieve "line-sieve" "Only the lines that hold the text of a wanted value are split.";
    Scan LineCounts "line-counts" "Lines are counted without being split.";
    Scan TextRanges "text-ranges" "Threads read a plain text file by ranges of bytes.";
    Scan KeyStatistics "key-statistics" "A transactional table's row ids are not decoded where statistics say what they are, or that none is deleted.";
    Cache DeletionCache "deletion-cache" "Which rows of a transactional or an Iceberg table are deleted is kept between statements.";
    Cache FooterCache "footer-cache" "Parquet footers are kept between scans.";
    Cache PieceCache "piece-cache" "What was fetched from S3 or HDFS is kept between scans.";
    Cache ColumnCache "column-cache" "Decoded columns of Parquet and ORC files are kept between statements.";
    Cache HashTableCache "hash-table-cache" "Small tables' hash tables are kept between statements.";
    Operator Encodings "encodings" "Batches keep constants and dictionaries, and each entry is computed once.";
    Operator FewValues "few-values" "A costly function runs once for each value of a plain column that has few.";
    Operator CodedKeys "coded-keys" "Groups and matches are found once for each entry of a dictionary.";
    Operator ParkedArrays "parked-arrays" "A large array that many rows share is stored once.";
    Operator DenseJoins "dense-joins" "Integer join keys in a narrow range are found in a bitmap.";
    Operator DirectGroups "direct-groups" "Keys in a narrow range find their group in an array.";
    Operator ClusteredGroups "clustered-groups" "Input that is sorted by the first key is aggregated by ranges.";
    Operator OrderedStates "ordered-states" "Each morsel's rows are collected as they arrive, if they have few groups.";
    Operator NumberedPartitions "numbered-partitions" "A window's rows are sorted by a number for each partition, and not by its keys.";
    Operator TopRows "top-rows" "ORDER BY with a LIMIT drops rows as they arrive.";
    Operator CompressedSpills "compressed-spills" "Rows that go to disk are compressed, if that makes them far shorter.";
    Operator ParallelPrinting "parallel-printing" "The command line makes the text of a large result on several threads.";
    Operator FileParts "file-parts" "All threads encode one large file that is written in order.";
    Kernel PlainFields "plain-fields" "Fields of text files with nothing unusual in them are split and written 32 bytes at a time.";
    Kernel ExpectedNames "expected-names" "A JSON row's names are first taken to be in the order of the row before.";
    Kernel StoredPages "stored-pages" "After a Parquet page that Snappy hardly shortens, the next few are not compressed.";
    Kernel SlidingFrames "sliding-frames" "Overlapping frames of a window share their partial results.";
    Kernel QuoteParity "quote-parity" "A CSV without DDL is split 64 bytes at a time, by the parity of its quotes.";
    Kernel PlainNumbers "plain-numbers" "Ordinary numbers in text are read and written eight digits at a time.";
    Kernel FixedDates "fixed-dates" "Dates and times in text are read and written at fixed offsets.";
    Kernel NearbyTimes "nearby-times" "Times that lie close together share the work on their calendar and zone.";
    Kernel SimplePatterns "simple-patterns" "Ordinary regular expressions are matched without an automaton.";
    Kernel JsonSelections "json-selections" "Constant JSON paths are followed by guessing each next name.";
    Kernel TextAsBytes "text-as-bytes" "Letter case, `mask`, `translate`, `levenshtein` and `sentences` work on bytes where they can.";
    Kernel ParallelDigests "parallel-digests" "MD5 and SHA-256 take many rows at once.";
    Kernel LeadingBytes "leading-bytes" "`min` and `max` of few groups first pick each batch's best texts by their first bytes.";
    Kernel MemberKeys "member-keys" "Members of collections are compared by keys of 128 bits.";
    Kernel Reciprocals "reciprocals" "Integers are divided by a constant with a multiplication.";
    Kernel BulkValidation "bulk-validation" "Strings that lie together are tested for UTF-8 together.";
    Kernel UncheckedDecimals "unchecked-decimals" "Decimal arithmetic that cannot overflow is not checked.";
    Kernel PagePieces "page-pieces" "A large Parquet page of plain values in Snappy is decompressed as far as it is read.";
    Kernel VectorSnappy "vector-snappy" "Snappy is decompressed with vector instructions, and not by the library.";
    Kernel VectorInstructions "vector-instructions" "Kernels use AVX2, AVX-512 and NEON.";
}

const _: () = assert!(Shortcut::ALL.len() <= u128::BITS as usize);

thread_local! {
    static IN_FORCE: Cell<Shortcuts> = const { Cell::new(Shortcuts { off: 0 }) };
}

impl Shortcut {
    /// Whether the statement that this thread works for may take it.
    #[inline]
    pub fn is_on(self) -> bool {
        IN_FORCE.get().off & self.bit() == 0
    }

    #[inline]
    fn bit(self) -> u128 {
        1 << self as u128
    }
}

/// Which shortcuts are on. By default, all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shortcuts {
    off: u128,
}

impl Shortcuts {
    /// All but those in `names`, which is a value of [`SWITCHED_OFF`].
    pub fn without(names: &str) -> Result<Self> {
        let mut off = 0;
        for name in names.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            off |= match Shortcut::ALL.iter().find(|shortcut| shortcut.name() == name) {
                Some(shortcut) => shortcut.bit(),
                None if name == "all" => u128::MAX,
                None => {
                    let known = Vec::from_iter(Shortcut::ALL.iter().map(|s| s.name())).join(", ");
                    let key = SWITCHED_OFF.key;
                    return Err(Error::execution(format!(
                        "{key} names '{name}', which is not all or one of {known}"
                    )));
                }
            };
        }
        Ok(Self { off })
    }

    pub fn of(settings: &Settings) -> Result<Self> {
        let mut shortcuts = Self::without(settings.text(&SWITCHED_OFF))?;
        if !settings.boolean(&RULES) {
            let rules = Shortcut::ALL.iter().filter(|shortcut| shortcut.stage() == Stage::Rule);
            rules.for_each(|rule| shortcuts.off |= rule.bit());
        }
        Ok(shortcuts)
    }

    /// Those of this thread.
    pub fn in_force() -> Self {
        IN_FORCE.get()
    }

    /// Puts them in force on this thread, until the result is dropped.
    pub fn enter(self) -> Entered {
        Entered { before: IN_FORCE.replace(self) }
    }
}

#[must_use]
pub struct Entered {
    before: Shortcuts,
}

impl Drop for Entered {
    fn drop(&mut self) {
        IN_FORCE.set(self.before);
    }
}
