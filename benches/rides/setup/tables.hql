create external table rides (
  ride_id string, rider bigint, driver int, city string, booked string, pickup timestamp,
  seconds int, km double, fare decimal(9,2), tip decimal(9,2), promo string, attributes string,
  review string, phone string, receipt string
)
partitioned by (yyyymmdd int)
stored as parquet location '${hivevar:data}/rides';
msck repair table rides;

create external table drivers (driver int, partner int, fleet string)
stored as parquet location '${hivevar:data}/drivers';

create external table rates (driver int, valid_from timestamp, valid_to timestamp, `percent` int)
stored as parquet location '${hivevar:data}/rates';
