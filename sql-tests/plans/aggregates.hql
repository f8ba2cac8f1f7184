CREATE TABLE a (k INT, v INT, s STRING);
CREATE TABLE b (k INT, w INT);
INSERT INTO a SELECT pos % 20, pos, concat('s', pos % 4) FROM (SELECT posexplode(split(space(99), ' '))) t;
INSERT INTO b SELECT pos, pos % 5 FROM (SELECT posexplode(split(space(19), ' '))) t;
ANALYZE TABLE a COMPUTE STATISTICS FOR COLUMNS;
ANALYZE TABLE b COMPUTE STATISTICS FOR COLUMNS;

-- Equal calls and a repeated expression are computed once.
EXPLAIN SELECT sum(v * k), sum(v * k) + 1, max(v * k + 1) FROM a;

-- DISTINCT on one argument, and on several.
EXPLAIN SELECT s, count(DISTINCT k), avg(v) FROM a GROUP BY s;
EXPLAIN SELECT count(DISTINCT k), count(DISTINCT s) FROM a;

-- Each grouping set comes from a finer one, unless a call cannot be split.
EXPLAIN SELECT s, k, sum(v) FROM a GROUP BY GROUPING SETS ((s, k), (s));
EXPLAIN SELECT s, k, collect_set(v) FROM a GROUP BY GROUPING SETS ((s, k), (s));

-- Totals of one table share a scan.
EXPLAIN SELECT (SELECT sum(v) FROM a WHERE k < 5) / (SELECT count(*) FROM a WHERE k > 15);

-- An aggregation that is written twice runs once.
EXPLAIN SELECT x.n - y.n FROM (SELECT k, count(*) n FROM a GROUP BY k) x
JOIN (SELECT k, count(*) n FROM a GROUP BY k) y ON x.k = y.k + 1;

-- A shared aggregation keeps only what its readers want.
EXPLAIN WITH t AS (SELECT s, k, sum(v) total, max(v) unread FROM a GROUP BY s, k)
SELECT x.total - y.total FROM t x JOIN t y ON x.k = y.k WHERE x.s = 's1' AND y.s = 's2';

-- Many conditional calls each get a FILTER, and DISTINCT ones share their values.
EXPLAIN SELECT s, sum(if(k = 1, v, 0)), sum(if(k = 2, 1, 0)), max(if(k = 3, v, NULL)) FROM a GROUP BY s;
EXPLAIN SELECT count(DISTINCT if(k = 1, s, NULL)), count(DISTINCT if(k = 2, s, NULL)) FROM a;
