//! How one leaf column of a file is read as a type of the table.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::Decimal128Type;
use jiff::tz::TimeZone;
use skep_types::cast::is_lossless;
use skep_types::{Error, HiveType, QueryContext, Result, time};

use super::meaning::Meaning;
use crate::convert::{self, convert};
use crate::parquet::footer::Footer;
use crate::parquet::schema::{Annotation, Physical};
use crate::parquet::table::{Parquet, SKIP_CONVERSION};

/// Of larger units, 64 bits can count past the last timestamp.
const NANOS_PER_MICROSECOND: i64 = 1000;

pub struct LeafType {
    /// The position among the file's leaves.
    pub index: usize,
    pub physical: Physical,
    /// What its plain values are decoded as.
    pub stored: HiveType,
    meaning: Meaning,
    /// What they are once their meaning is applied.
    pub meant: HiveType,
    pub target: HiveType,
    /// The name of the table's column.
    column: String,
    /// Whether a value that does not fit is an error.
    is_exact: bool,
    nanos_per_unit: i64,
    /// The zone on whose clocks stored instants are read.
    zone: Option<TimeZone>,
    /// Whether statistics, converted like values, bound the converted values.
    pub keeps_order: bool,
    /// False if only its levels are read.
    pub has_values: bool,
    /// An earlier leaf of its column that has the same repetition levels.
    pub leader: Option<usize>,
}

impl LeafType {
    pub fn new(
        format: &Parquet,
        footer: &Footer,
        index: usize,
        column: &str,
        target: &HiveType,
    ) -> Result<Self> {
        let (leaf, context, is_exact) =
            (&footer.schema.leaves[index], &format.context, format.is_exact);
        let is_instant = !matches!(leaf.annotation, Annotation::Timestamp { utc: false, .. });
        let plain = || match leaf.hive_type() {
            HiveType::Timestamp if is_instant && *target == HiveType::TimestampLocalTz => {
                target.clone()
            }
            HiveType::Binary if target.is_text() => HiveType::String,
            HiveType::String if *target == HiveType::Binary => HiveType::Binary,
            // Hive reads the bare number of days or units.
            ty if ty.is_temporal() && target.is_numeric() => leaf.physical.hive_type(),
            ty if ty.is_integer() => leaf.physical.hive_type(),
            ty => ty,
        };
        let (stored, meaning, meant) = match Meaning::of(leaf, target, is_exact) {
            Some((meaning, meant)) => (leaf.physical.hive_type(), meaning, meant),
            None if matches!(leaf.annotation, Annotation::Decimal { scale: 39.., .. }) => {
                return Err(Error::unsupported(format_args!("the scale of column {column}")));
            }
            None => (plain(), Meaning::Plain, plain()),
        };
        let held = match meaning {
            Meaning::WideDecimal { .. } => &leaf.hive_type(),
            _ => &meant,
        };
        convert::check(column, held, target)?;
        let (nanos_per_unit, zone) = match (&stored, leaf.physical, leaf.annotation) {
            _ if meaning != Meaning::Plain => (1, None),
            (HiveType::Timestamp, Physical::Int96, _) => (1, int96_zone(footer, context)?),
            (ty, Physical::Int64, Annotation::Timestamp { nanos_per_unit, utc })
                if ty.is_temporal() =>
            {
                (
                    nanos_per_unit,
                    (utc && *ty == HiveType::Timestamp).then(|| context.time_zone.clone()),
                )
            }
            _ => (1, None),
        };
        let zone = zone.filter(|zone| !zone.to_fixed_offset().is_ok_and(|offset| offset.is_zero()));
        let is_ordered = footer.is_ordered(index)
            && (leaf.annotation != Annotation::HalfFloat || meaning == Meaning::HalfFloat);
        Ok(Self {
            index,
            physical: leaf.physical,
            keeps_order: is_ordered && zone.is_none() && convert::keeps_order(held, target),
            stored,
            meaning,
            meant,
            target: target.clone(),
            column: column.into(),
            is_exact,
            nanos_per_unit,
            zone,
            has_values: true,
            leader: None,
        })
    }

    /// All that its values depend on, besides the file and the rules of casts.
    pub fn reading(&self) -> String {
        let Self { index, target, is_exact, zone, .. } = self;
        format!("Parquet {index} {target} {is_exact} {}", zone.is_some())
    }

    /// Whether a value in the file may read as NULL.
    pub fn may_lose(&self) -> bool {
        matches!(self.meaning, Meaning::UnsignedAsInHive | Meaning::Nothing)
            || self.nanos_per_unit > NANOS_PER_MICROSECOND
            || convert::may_lose(&self.meant, &self.target)
    }

    /// Converts values of the stored type. One that does not fit is NULL, with a warning, unless the
    /// table is read exactly.
    pub fn convert(&self, stored: ArrayRef, context: &QueryContext) -> Result<ArrayRef> {
        let Self { column, target, .. } = self;
        let nulls = stored.null_count();
        let meant = self.interpret(stored);
        let converted = convert(meant.clone(), &self.meant, target, context)?;
        let has_lost = converted.null_count() > nulls && self.meaning != Meaning::Nothing;
        if self.is_exact && (has_lost || self.has_rounded(&meant, &converted, context)?) {
            return Err(Error::execution(format!(
                "column {column} has a value that {target} cannot hold exactly; declare a table in \
                 which it is a STRING, or a number of the type that you want"
            )));
        }
        if has_lost {
            let is_unsigned = self.meaning == Meaning::UnsignedAsInHive;
            let signed = if is_unsigned { " or Hive's signed integers" } else { "" };
            let message =
                format!("Parquet values of {column} that do not fit {target}{signed} read as NULL");
            context.warnings.add(message);
        }
        Ok(converted)
    }

    pub fn convert_quietly(&self, stored: ArrayRef, context: &QueryContext) -> Result<ArrayRef> {
        convert(self.interpret(stored), &self.meant, &self.target, context)
    }

    /// From the stored type to the meant one.
    fn interpret(&self, stored: ArrayRef) -> ArrayRef {
        if self.nanos_per_unit == 1 && self.zone.is_none() {
            return self.meaning.apply(stored, &self.meant);
        }
        let units = stored.as_primitive::<Decimal128Type>();
        let nanos = |units: i128| units * i128::from(self.nanos_per_unit);
        let shown = |nanos| self.zone.as_ref().map_or(nanos, |zone| time::to_local(nanos, zone));
        let times = match self.nanos_per_unit > NANOS_PER_MICROSECOND {
            true => units.unary_opt::<_, Decimal128Type>(|n| time::checked(nanos(n)).map(shown)),
            false if self.zone.is_none() => units.unary(nanos),
            false => units.unary(|units| shown(nanos(units))),
        };
        Arc::new(times.with_data_type(self.meant.carrier_type()))
    }

    fn has_rounded(
        &self,
        meant: &ArrayRef,
        converted: &ArrayRef,
        context: &QueryContext,
    ) -> Result<bool> {
        let (from, to) = (&self.meant, &self.target);
        if !to.is_numeric() || is_lossless(from, to) {
            return Ok(false);
        }
        if !matches!(self.meaning, Meaning::WideDecimal { .. }) {
            return Ok(
                from.is_numeric() && &convert(converted.clone(), to, from, context)? != meant
            );
        }
        let is_rounded = |text: &[u8]| match *to {
            HiveType::Decimal { scale, .. } => {
                text.iter().skip_while(|&&byte| byte != b'.').count() > usize::from(scale) + 1
            }
            _ => text.iter().filter(|byte| byte.is_ascii_digit()).count() > f64::DIGITS as usize,
        };
        Ok(meant.as_binary_view().iter().flatten().any(is_rounded))
    }
}

/// Hive shifts INT96 timestamps to UTC when it writes them, and assumes that others did too.
fn int96_zone(footer: &Footer, context: &QueryContext) -> Result<Option<TimeZone>> {
    if context.settings.boolean(&SKIP_CONVERSION) && !footer.created_by.starts_with("parquet-mr") {
        return Ok(None);
    }
    let Some(name) = &footer.writer_time_zone else { return Ok(Some(context.time_zone.clone())) };
    let unknown = || Error::execution(format!("its writer's time zone, {name}, is unknown"));
    time::zone(name).map(Some).ok_or_else(unknown)
}
