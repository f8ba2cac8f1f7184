//! The built-in functions that Hive's own Java classes stand for, for `CREATE FUNCTION`.

use crate::index::declarations;

/// What goes before a function's name in the name of its class, longest first.
const PREFIXES: &[&str] = &[
    "GenericUDFOP",
    "GenericUDAF",
    "GenericUDTF",
    "GenericUDF",
    "UDFOPBit",
    "UDFDate",
    "UDAF",
    "UDF",
];

/// The classes whose names, less the prefix, are not those of their functions.
const RENAMED: &[(&str, &str)] = &[
    ("AddMonth", "add_months"),
    ("And", "&"),
    ("Average", "avg"),
    ("AssertTrueOOM", "assert_true_oom"),
    ("CastFormat", "cast_format"),
    ("Correlation", "corr"),
    ("Covariance", "covar_pop"),
    ("CovarianceSample", "covar_samp"),
    ("CurrentDB", "current_database"),
    ("Date", "to_date"),
    ("Divide", "/"),
    ("EnforceNotNullConstraint", "enforce_constraint"),
    ("Json", "get_json_object"),
    ("LongDivide", "div"),
    ("Minus", "-"),
    ("Multiply", "*"),
    ("NotNull", "isnotnull"),
    ("Null", "isnull"),
    ("Or", "|"),
    ("Plus", "+"),
    ("PosMod", "pmod"),
    ("SortArrayByField", "sort_array_by"),
    ("StdSample", "stddev_samp"),
    ("StringToMap", "str_to_map"),
    ("Union", "create_union"),
    ("VarianceSample", "var_samp"),
    ("XPathInteger", "xpath_int"),
    ("Xor", "^"),
];

/// The name of the built-in that a class such as `org.apache.hadoop.hive.ql.udf.UDFLike`
/// implements.
pub fn for_java_class(class: &str) -> Option<&'static str> {
    if class == "org.apache.hadoop.hive.contrib.udf.UDFRowSequence" {
        return Some("row_sequence");
    }
    let class = class.strip_prefix("org.apache.hadoop.hive.ql.udf.")?.rsplit('.').next()?;
    // AND and OR are syntax; only the bitwise operators of those names are functions.
    if matches!(class, "GenericUDFOPAnd" | "GenericUDFOPOr") {
        return None;
    }
    PREFIXES.iter().filter_map(|prefix| class.strip_prefix(prefix)).find_map(|stem| {
        let renamed = RENAMED.iter().find(|(known, _)| *known == stem).map(|(_, name)| *name);
        let mut names = declarations().flat_map(|found| found.names).copied();
        names.find(|name| match renamed {
            Some(renamed) => renamed == *name,
            None => name.replace('_', "").eq_ignore_ascii_case(stem),
        })
    })
}
