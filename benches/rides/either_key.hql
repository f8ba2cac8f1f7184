select d.fleet, count(*), sum(r.seconds)
from rides r join drivers d on r.driver = d.driver or r.driver = d.partner
where r.yyyymmdd between 20250203 and 20250209 group by d.fleet;
-- duckdb: select fleet, count(*), sum(seconds) from rides r join (select driver k, fleet from drivers union all select partner, fleet from drivers where partner <> driver) d on r.driver = d.k where yyyymmdd between 20250203 and 20250209 group by fleet
