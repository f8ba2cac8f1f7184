SET hive.exec.dynamic.partition.mode=nonstrict;
CREATE DATABASE shop COMMENT 'the shop' WITH DBPROPERTIES ('team'='sales');
CREATE TABLE shop.customers (
  id INT, name STRING NOT NULL, tier CHAR(2) DEFAULT cast('c' AS CHAR(2)), age INT CHECK (age > 0),
  CONSTRAINT customer_key PRIMARY KEY (id) DISABLE NOVALIDATE RELY
) CLUSTERED BY (id) SORTED BY (name) INTO 2 BUCKETS STORED AS ORC;
INSERT INTO shop.customers (id, name, age) VALUES (1, 'Ada', 36), (2, 'Bo', 41);
CREATE TABLE shop.orders (
  customer INT, total DECIMAL(7,2), place STRUCT<zipCode:STRING>,
  CONSTRAINT buyer FOREIGN KEY (customer) REFERENCES shop.customers (id) DISABLE NOVALIDATE
) PARTITIONED BY (day STRING, hour INT) STORED AS PARQUET;
INSERT INTO shop.orders PARTITION (day, hour) VALUES
  (1, 9.5, named_struct('zipCode', 'N1'), 'a/b', 1), (2, 12, named_struct('zipCode', 'E2'), NULL, 2);
ALTER TABLE shop.orders CHANGE total amount DECIMAL(9,2) CASCADE;
ANALYZE TABLE shop.customers COMPUTE STATISTICS FOR COLUMNS;
CREATE VIEW shop.spent AS
  SELECT name, sum(amount) AS amount FROM shop.customers JOIN shop.orders ON id = customer GROUP BY name;
CREATE FUNCTION shop.shout AS 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper';

CREATE EXTERNAL TABLE logs (line STRING) PARTITIONED BY (n INT) SKEWED BY (line) ON ('x')
  LOCATION '${hivevar:top}/logs';
ALTER TABLE logs ADD PARTITION (n=2) LOCATION '${hivevar:top}/apart' PARTITION (n=3);
INSERT INTO logs PARTITION (n) VALUES ('usual', 1), ('apart', 2);
CREATE TABLE in_avro STORED AS AVRO AS SELECT 'avro' AS s;
CREATE TABLE in_sequence STORED AS SEQUENCEFILE AS SELECT 'sequence' AS s;
CREATE TABLE in_rc STORED AS RCFILE AS SELECT 'rc' AS s;

CREATE TABLE dropped AS SELECT 'dropped' AS s;
DROP TABLE dropped;
CREATE TABLE interrupted AS SELECT 'old' AS s;
