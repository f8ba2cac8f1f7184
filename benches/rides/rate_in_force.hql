select t.`percent`, count(*), sum(r.fare)
from rides r left join rates t on r.driver = t.driver and r.pickup >= t.valid_from and r.pickup < t.valid_to
group by t.`percent`;
