CREATE TABLE hits STORED AS PARQUET AS
SELECT pos AS id, pos % 50 AS site, pos * 3 AS ip, repeat(pos, 30) AS url
FROM (SELECT posexplode(split(space(39999), ' '))) t;
CREATE TABLE blocks AS
SELECT pos % 50 AS site, pos * 100 AS low, pos * 100 + 99 AS high
FROM (SELECT posexplode(split(space(999), ' '))) t;
ANALYZE TABLE hits COMPUTE STATISTICS FOR COLUMNS;
ANALYZE TABLE blocks COMPUTE STATISTICS FOR COLUMNS;

EXPLAIN SELECT id FROM hits JOIN blocks ON ip BETWEEN low AND high;

EXPLAIN SELECT id FROM hits h LEFT SEMI JOIN blocks b ON h.site = b.site AND abs(ip - low) < 10;

EXPLAIN SELECT id, low FROM hits LEFT JOIN blocks ON ip = low OR id = high;

-- Nothing narrows these pairs, which is worth a warning.
EXPLAIN SELECT a.id FROM hits a JOIN hits b ON a.id * b.id = 12;

-- The texts are read only where the first scan has found a winner.
EXPLAIN SELECT * FROM hits ORDER BY ip DESC LIMIT 3;

-- Neither array is collected.
EXPLAIN SELECT site, size(collect_set(ip)), size(collect_list(id)) FROM hits GROUP BY site;
