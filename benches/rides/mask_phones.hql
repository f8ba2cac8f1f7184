select max(sha2(regexp_replace(phone, '[^0-9]', ''), 256)), count(*)
from rides where phone rlike '^(\\+1 )?\\(?\\d{3}[). ]';
-- duckdb: select max(sha256(regexp_replace(phone, '[^0-9]', '', 'g'))), count(*) from rides where regexp_matches(phone, '^(\+1 )?\(?\d{3}[). ]')
-- clickhouse: select max(lower(hex(SHA256(replaceRegexpAll(phone, '[^0-9]', ''))))), count(*) from rides where match(phone, '^(\\+1 )?\\(?\\d{3}[). ]')
