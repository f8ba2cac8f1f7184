select get_json_object(receipt, '$.currency'), get_json_object(receipt, '$.payer.country'),
  sum(cast(get_json_object(receipt, '$.lines[1].cents') as bigint))
from rides group by get_json_object(receipt, '$.currency'), get_json_object(receipt, '$.payer.country');
-- duckdb: select v[1], v[2], sum(v[3]::bigint) from (select json_extract_string(receipt, ['$.currency', '$.payer.country', '$.lines[1].cents']) v from rides) group by 1, 2
-- clickhouse: select t.1 c, t.3.1 p, sum(t.2[2].1) from (select JSONExtract(assumeNotNull(receipt), 'Tuple(currency String, lines Array(Tuple(cents Int64)), payer Tuple(country String))') t from rides) group by c, p
