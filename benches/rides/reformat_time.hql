select booked_day, count(*), avg(waited) from (
  select from_unixtime(unix_timestamp(booked, 'dd/MM/yyyy HH:mm'), 'yyyy-MM-dd') as booked_day,
    unix_timestamp(pickup) - unix_timestamp(booked, 'dd/MM/yyyy HH:mm') as waited
  from rides
) t group by booked_day;
-- duckdb: select strftime(b, '%Y-%m-%d') d, count(*), avg(epoch(pickup) - epoch(b)) from (select strptime(booked, '%d/%m/%Y %H:%M') b, pickup from rides) group by d
-- clickhouse: select formatDateTime(b, '%Y-%m-%d') d, count(*), avg(toInt64(toUnixTimestamp(pickup)) - toUnixTimestamp(b)) from (select parseDateTime(booked, '%d/%m/%Y %H:%i') b, pickup from rides) group by d
