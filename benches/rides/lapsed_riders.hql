select count(*), max(ride_id) from rides a
where a.yyyymmdd < 20250215 and not exists (
  select 1 from rides b where b.yyyymmdd >= 20250215 and b.rider = a.rider and b.city = a.city
);
-- clickhouse: select count(*), max(ride_id) from rides where yyyymmdd < 20250215 and (rider, city) not in (select rider, city from rides where yyyymmdd >= 20250215)
