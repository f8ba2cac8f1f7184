select city, promo, count(*), count(distinct driver), sum(fare)
from rides group by rollup (city, promo);
-- clickhouse: select city, promo, count(*), uniqExact(driver), sum(fare) from rides group by rollup (city, promo)
