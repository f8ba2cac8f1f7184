select cities, count(*) as n from (
  select rider, concat_ws(',', sort_array(collect_set(city))) as cities from rides group by rider
) t group by cities order by n desc, cities limit 10;
-- duckdb: select cities, count(*) n from (select array_to_string(list_sort(list(distinct city)), ',') cities from rides group by rider) group by cities order by n desc, cities limit 10
-- clickhouse: select cities, count(*) n from (select arrayStringConcat(arraySort(groupUniqArray(city)), ',') cities from rides group by rider) group by cities order by n desc, cities limit 10
