select max(recent), sum(if(place <= 3, km, 0)) from (
  select km, sum(fare) over (partition by driver order by pickup, ride_id rows between 6 preceding and current row) as recent,
    rank() over (partition by driver order by km desc) as place
  from rides
) t;
