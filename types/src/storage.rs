//! How a table or partition is stored, in the terms of Hive's metastore.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The directory name, and stored value, of a NULL or empty partition key.
pub const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

pub type Properties = BTreeMap<String, String>;

/// Java class names and SerDe properties, as `SHOW CREATE TABLE` prints them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Storage {
    pub serde: String,
    pub input_format: String,
    pub output_format: String,
    /// `field.delim`, `serialization.null.format` and the like.
    pub properties: Properties,
}

impl Storage {
    /// Whether the files in the directory only name those that hold the rows.
    pub fn has_manifests(&self) -> bool {
        self.input_format.ends_with(".SymlinkTextInputFormat")
    }

    /// Whether the SerDe's class has this name, in whatever package.
    pub fn has_serde(&self, class: &str) -> bool {
        self.serde.rsplit('.').next() == Some(class)
    }

    /// Whether each file says which columns it has, and of which types.
    pub fn describes_itself(&self) -> bool {
        ["OrcSerde", "ParquetHiveSerDe", "AvroSerDe"].iter().any(|class| self.has_serde(class))
    }

    /// What `STORED AS format` stands for, in any letter case.
    pub fn stored_as(format: &str) -> Option<Self> {
        const LAZY_SIMPLE: &str = "hive.serde2.lazy.LazySimpleSerDe";
        const TEXT_IN: &str = "mapred.TextInputFormat";
        const TEXT_OUT: &str = "hive.ql.io.HiveIgnoreKeyTextOutputFormat";
        let classes = match format.to_ascii_lowercase().as_str() {
            "textfile" => [LAZY_SIMPLE, TEXT_IN, TEXT_OUT],
            "jsonfile" => ["hive.serde2.JsonSerDe", TEXT_IN, TEXT_OUT],
            "sequencefile" => [
                LAZY_SIMPLE,
                "mapred.SequenceFileInputFormat",
                "hive.ql.io.HiveSequenceFileOutputFormat",
            ],
            "rcfile" => [
                "hive.serde2.columnar.LazyBinaryColumnarSerDe",
                "hive.ql.io.RCFileInputFormat",
                "hive.ql.io.RCFileOutputFormat",
            ],
            "orc" | "orcfile" => [
                "hive.ql.io.orc.OrcSerde",
                "hive.ql.io.orc.OrcInputFormat",
                "hive.ql.io.orc.OrcOutputFormat",
            ],
            "parquet" | "parquetfile" => [
                "hive.ql.io.parquet.serde.ParquetHiveSerDe",
                "hive.ql.io.parquet.MapredParquetInputFormat",
                "hive.ql.io.parquet.MapredParquetOutputFormat",
            ],
            "avro" | "avrofile" => [
                "hive.serde2.avro.AvroSerDe",
                "hive.ql.io.avro.AvroContainerInputFormat",
                "hive.ql.io.avro.AvroContainerOutputFormat",
            ],
            _ => return None,
        };
        let [serde, input_format, output_format] =
            classes.map(|class| format!("org.apache.hadoop.{class}"));
        Some(Self { serde, input_format, output_format, properties: Properties::new() })
    }
}
