select city,
  sum(case when hour(pickup) between 6 and 9 then fare else 0 end),
  sum(case when hour(pickup) between 16 and 19 then fare + coalesce(tip, 0) else 0 end),
  sum(if(promo is not null and promo like 'PROMO1%', 1, 0)),
  avg(case when km > 0 then seconds / km end),
  max(round(km, 1))
from rides group by city;
