select datediff(r.ride_day, f.first_day) as age, count(distinct r.rider)
from (select rider, to_date(pickup) as ride_day from rides) r
join (select rider, min(to_date(pickup)) as first_day from rides group by rider) f on r.rider = f.rider
group by datediff(r.ride_day, f.first_day);
-- duckdb: select r.d - f.d as age, count(distinct r.rider) from (select rider, pickup::date d from rides) r join (select rider, min(pickup::date) d from rides group by rider) f on r.rider = f.rider group by age
-- clickhouse: select r.d - f.d as age, uniqExact(r.rider) from (select rider, toDate(pickup) d from rides) r join (select rider, min(toDate(pickup)) d from rides group by rider) f on r.rider = f.rider group by age
