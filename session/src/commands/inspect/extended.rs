//! DESCRIBE EXTENDED and SHOW TABLE EXTENDED, which print the metastore's Thrift objects.

use skep_catalog::{Partition, Table, TableColumn};
use skep_tables::Contents;
use skep_types::{HiveType, Result};

use super::details::bucket_fields;
use super::page::Page;
use super::{escaped, java_list, java_map, rewrites, table_type, view_texts};
use crate::commands::Command;

impl Command<'_> {
    pub(super) fn add_extended(
        &self,
        page: &mut Page,
        table: &Table,
        partition: Option<&Partition>,
    ) -> Result<()> {
        let (database, name) = (&table.name.database, &table.name.table);
        let parameters = java_map(&self.parameters(table, partition)?);
        let (title, object) = if let Some(partition) = partition {
            let object = format!(
                "Partition(values:{}, dbName:{database}, tableName:{name}, createTime:{}, \
                 lastAccessTime:0, sd:{}, parameters:{parameters}, catName:hive)",
                java_list(&partition.values),
                partition.created,
                self.storage_descriptor(partition),
            );
            ("Detailed Partition Information", object)
        } else {
            let whole = Partition {
                location: table.location.clone(),
                ..table.new_partition(Vec::new(), 0)
            };
            let (query, expanded) = view_texts(table).unwrap_or(("null", "null"));
            let creation = String::from_iter(table.materialized.iter().map(|view| {
                format!(
                    "creationMetadata:CreationMetadata(catName:hive, dbName:{database}, \
                     tblName:{name}, tablesUsed:{}, validTxnList:{}, materializationTime:{}), ",
                    java_list(&view.sources),
                    view.built.write_ids.as_deref().unwrap_or("null"),
                    view.built.time,
                )
            }));
            let object = format!(
                "Table(tableName:{name}, dbName:{database}, owner:{}, createTime:{}, \
                 lastAccessTime:0, retention:0, sd:{}, partitionKeys:{}, parameters:{parameters}, \
                 viewOriginalText:{query}, viewExpandedText:{expanded}, tableType:{}, \
                 rewriteEnabled:{}, {creation}catName:hive, ownerType:USER)",
                table.owner,
                table.created,
                self.storage_descriptor(&whole),
                field_schemas(&table.partition_keys),
                table_type(table),
                rewrites(table),
            );
            ("Detailed Table Information", object)
        };
        page.line(&[""]);
        page.line(&[title, &escaped(&object, '"'), ""]);
        Ok(())
    }

    fn storage_descriptor(
        &self,
        Partition { columns, storage, location, bucketing, .. }: &Partition,
    ) -> String {
        let (count, bucket_columns, order) = bucket_fields(bucketing.as_ref());
        format!(
            "StorageDescriptor(cols:{}, location:{}, inputFormat:{}, outputFormat:{}, \
             compressed:false, numBuckets:{count}, serdeInfo:SerDeInfo(name:null, \
             serializationLib:{}, parameters:{}), bucketCols:{bucket_columns}, sortCols:{order}, \
             parameters:{{}})",
            field_schemas(columns),
            if location.is_empty() { "null".into() } else { self.uri(location) },
            storage.input_format,
            storage.output_format,
            storage.serde,
            java_map(&storage.properties),
        )
    }

    /// The lines of SHOW TABLE EXTENDED.
    pub(super) fn status(
        &self,
        table: &Table,
        partition: Option<Partition>,
    ) -> Result<Vec<String>> {
        let (location, storage) = partition
            .as_ref()
            .map_or((&table.location, &table.storage), |p| (&p.location, &p.storage));
        let keys = table
            .is_partitioned()
            .then(|| thrift_struct("partition_columns", &table.partition_keys));
        let mut lines = vec![
            format!("tableName:{}", table.name.table),
            format!("owner:{}", table.owner),
            format!(
                "location:{}",
                if table.is_view() { "null".into() } else { self.uri(location) }
            ),
            format!("inputformat:{}", storage.input_format),
            format!("outputformat:{}", storage.output_format),
            format!("columns:{}", thrift_struct("columns", &table.columns)),
            format!("partitioned:{}", table.is_partitioned()),
            format!("partitionColumns:{}", keys.unwrap_or_default()),
        ];
        let locations = match partition.is_none() && table.is_partitioned() {
            true => self.catalog.all_partitions(table)?.into_iter().map(|p| p.location).collect(),
            false => vec![location.clone()],
        };
        let locations = Vec::from_iter(locations.iter().map(String::as_str));
        let contents = self.site.format(table).contents(&locations)?;
        if !table.is_view() && !locations.is_empty() {
            let sizes = || contents.iter().flat_map(Contents::sizes);
            let latest = |time: fn(&Contents) -> Option<i64>| {
                contents.iter().filter_map(time).max().unwrap_or(table.created) * 1000
            };
            lines.extend([
                format!("totalNumberFiles:{}", sizes().count()),
                format!("totalFileSize:{}", sizes().sum::<u64>()),
                format!("maxFileSize:{}", sizes().max().unwrap_or(0)),
                format!("minFileSize:{}", sizes().min().unwrap_or(0)),
                format!("lastAccessTime:{}", latest(Contents::last_accessed)),
                format!("lastUpdateTime:{}", latest(Contents::last_modified)),
            ]);
        }
        lines.push(String::new());
        Ok(lines)
    }
}

fn field_schemas(columns: &[TableColumn]) -> String {
    java_list(columns.iter().map(|TableColumn { name, ty, comment, .. }| {
        format!(
            "FieldSchema(name:{name}, type:{ty}, comment:{})",
            comment.as_deref().unwrap_or("null")
        )
    }))
}

fn thrift_struct(name: &str, columns: &[TableColumn]) -> String {
    let members =
        columns.iter().map(|column| format!("{} {}", thrift_type(&column.ty), column.name));
    format!("struct {name} {{ {}}}", Vec::from_iter(members).join(", "))
}

fn thrift_type(ty: &HiveType) -> String {
    match ty {
        HiveType::Boolean => "bool".into(),
        HiveType::TinyInt => "byte".into(),
        HiveType::SmallInt => "i16".into(),
        HiveType::Int => "i32".into(),
        HiveType::BigInt => "i64".into(),
        HiveType::Array(element) => format!("list<{}>", thrift_type(element)),
        HiveType::Map(key, value) => format!("map<{},{}>", thrift_type(key), thrift_type(value)),
        HiveType::Struct(fields) => {
            let fields =
                fields.iter().map(|field| format!("{}:{}", field.name, thrift_type(&field.ty)));
            format!("struct<{}>", Vec::from_iter(fields).join(","))
        }
        other => other.to_string(),
    }
}
