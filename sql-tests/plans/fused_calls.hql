CREATE TABLE t (id INT, s STRING, j STRING);
INSERT INTO t VALUES (1, 'a:1,b:2', '{}');

EXPLAIN SELECT split(s, ',')[1], size(split(s, ':')), str_to_map(s)['a'] FROM t
WHERE array_contains(array(1, 2), id);

-- The array is built once.
EXPLAIN SELECT split(s, ',')[0], split(s, ',')[1] FROM t;

EXPLAIN SELECT get_json_object(j, '$.a'), max(get_json_object(j, '$.b.c')) FROM t
GROUP BY get_json_object(j, '$.a');
