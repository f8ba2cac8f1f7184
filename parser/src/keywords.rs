//! The words of the language.

/// Words that are names only in backticks, in order. Hive reserves a few more (`USER`, `TIME`,
/// `START`), which are never ambiguous and so are plain names here.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "ALL", "ALTER", "AND", "ARRAY", "AS", "AUTHORIZATION", "BETWEEN", "BIGINT", "BINARY", "BOOLEAN",
    "BOTH", "BY", "CASE", "CAST", "COLUMN", "CONSTRAINT", "CREATE", "CROSS", "CUBE", "CURRENT",
    "CURRENT_DATE", "CURRENT_TIMESTAMP", "DATABASE", "DATE", "DECIMAL", "DELETE", "DESCRIBE",
    "DISTINCT", "DIV", "DOUBLE", "DROP", "ELSE", "END", "EXCEPT", "EXCHANGE", "EXISTS", "EXTENDED",
    "EXTERNAL", "FALSE", "FETCH", "FLOAT", "FOLLOWING", "FOR", "FOREIGN", "FROM", "FULL",
    "FUNCTION", "GRANT", "GROUP", "GROUPING", "HAVING", "IF", "IMPORT", "IN", "INNER", "INSERT",
    "INT", "INTERSECT", "INTERVAL", "INTO", "IS", "JOIN", "LATERAL", "LEFT", "LIKE", "LOCAL", "MAP",
    "MINUS", "NOT", "NULL", "OF", "ON", "OR", "ORDER", "OUT", "OUTER", "OVER", "PARTITION",
    "PRECEDING", "PRESERVE", "PRIMARY", "RANGE", "REDUCE", "REFERENCES", "REGEXP", "REVOKE",
    "RIGHT", "RLIKE", "ROLLUP", "ROW", "ROWS", "SELECT", "SET", "SMALLINT", "TABLE", "TABLESAMPLE",
    "THEN", "TIMESTAMP", "TO", "TRANSFORM", "TRUE", "TRUNCATE", "UNBOUNDED", "UNION", "UNIQUE",
    "UNIQUEJOIN", "UPDATE", "USING", "VALUES", "WHEN", "WHERE", "WINDOW", "WITH",
];

/// The common words of the grammar that may also be names, in order.
#[rustfmt::skip]
const UNRESERVED: &[&str] = &[
    "ADD", "AFTER", "ANALYZE", "ANTI", "ANY", "ASC", "BUCKET", "BUCKETS", "CASCADE", "CHANGE",
    "CHAR", "CHECK", "CLUSTER", "CLUSTERED", "COLLECTION", "COLUMNS", "COMMENT", "COMPACT",
    "COMPUTE", "CONCATENATE", "DATA", "DATABASES", "DBPROPERTIES", "DEFAULT", "DEFINED",
    "DELIMITED", "DESC", "DIRECTORIES", "DIRECTORY", "DISABLE", "DISTRIBUTE", "ENABLE", "ESCAPED",
    "EXPLAIN", "EXTRACT", "FIELDS", "FILE", "FILEFORMAT", "FILTER", "FIRST", "FORMAT", "FORMATTED",
    "FUNCTIONS", "IGNORE", "INPATH", "INPUTFORMAT", "INTEGER", "ITEMS", "KEYS", "LAST", "LIMIT",
    "LINES", "LOAD", "LOCATION", "MACRO", "MATCHED", "MATERIALIZED", "MERGE", "MSCK", "NOSCAN",
    "NULLS", "OFFSET", "OUTPUTFORMAT", "OVERWRITE", "PARTITIONED", "PARTITIONS", "PERCENT", "PURGE",
    "QUALIFY", "RENAME", "REPAIR", "REPLACE", "RESET", "RESPECT", "RESTORE", "RESTRICT", "SCHEMA",
    "SCHEMAS", "SEMI", "SERDE", "SERDEPROPERTIES", "SETS", "SHOW", "SKEWED", "SOME", "SORT",
    "SORTED", "STATISTICS", "STORED", "STRING", "STRUCT", "TABLES", "TBLPROPERTIES", "TEMPORARY",
    "TERMINATED", "TINYINT", "TOUCH", "TRASH", "UNDROP", "UNIONTYPE", "UNSET", "USE", "VARCHAR",
    "VIEW", "VIEWS", "WITHIN",
];

/// The keywords, in upper case, for completion.
pub fn keywords() -> impl Iterator<Item = &'static str> {
    RESERVED.iter().chain(UNRESERVED).copied()
}

/// Whether `word`, in any case, needs backticks to be a name.
pub fn is_reserved(word: &str) -> bool {
    contains(RESERVED, word)
}

pub(crate) fn is_keyword(word: &str) -> bool {
    is_reserved(word) || contains(UNRESERVED, word)
}

fn contains(sorted: &[&str], word: &str) -> bool {
    let upper = || word.bytes().map(|byte| byte.to_ascii_uppercase());
    sorted.binary_search_by(|keyword| keyword.bytes().cmp(upper())).is_ok()
}
