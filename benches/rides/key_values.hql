select m['pay'], m['app'], sum(cast(m['seats'] as int))
from (select str_to_map(attributes, ';', '=') as m from rides) t group by m['pay'], m['app'];
-- duckdb: select regexp_extract(attributes, 'pay=([^;]*)', 1), regexp_extract(attributes, 'app=([^;]*)', 1), sum(regexp_extract(attributes, 'seats=([^;]*)', 1)::int) from rides group by 1, 2
-- clickhouse: select m['pay'] p, m['app'] a, sum(toInt32(m['seats'])) from (select extractKeyValuePairs(assumeNotNull(attributes), '=', ';') m from rides) group by p, a
