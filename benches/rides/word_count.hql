select word, count(*) as n from rides lateral view explode(split(lower(review), '[ ,.]+')) w as word
where word <> '' group by word order by n desc, word limit 20;
-- duckdb: select word, count(*) n from (select unnest(regexp_split_to_array(lower(review), '[ ,.]+')) word from rides) where word <> '' group by word order by n desc, word limit 20
-- clickhouse: select word, count(*) n from rides array join splitByRegexp('[ ,.]+', lowerUTF8(ifNull(review, ''))) as word where word <> '' group by word order by n desc, word limit 20
