"""Taxi rides: four weeks of daily partitions in Zstandard Parquet, with free text and sparse columns."""

from __future__ import annotations

from pathlib import Path

import duckdb

RIDES = 2_000_000  # At scale 1.
RIDES_PER_RIDER, RIDES_PER_DRIVER = 5, 100

RIDES_SQL = """
with drawn as (
  select n, hash(n, 1) as a, hash(n, 2) as b, hash(n, 3) as c,
    timestamp '2025-02-01' + to_seconds(n * 28 * 86400 // $rides) as pickup,
    floor(pow(hash(n, 4) % 100000 / 100000, 3) * 200)::int as place,
    (300 + hash(n, 5) % 9000) / 100 as price
  from range($rides) t(n)
)
select md5(n::text)::uuid::text as ride_id,
  (7000000000 + hash(a % $riders) % 1000000000)::bigint as rider,
  (b % $drivers)::int as driver, 'City of ' || upper(substr(md5(place::text), 1, 6)) as city,
  strftime(pickup - to_minutes((c % 600)::int), '%d/%m/%Y %H:%M') as booked, pickup,
  (120 + c % 3400)::int as seconds, a % 40000 / 1000 as km, price::decimal(9, 2) as fare,
  if(b % 4 = 0, (c % 900 / 100)::decimal(9, 2), null) as tip,
  if(c % 20 = 0, 'PROMO' || a % 35, null) as promo,
  'app=' || 4 + a % 3 || '.' || b % 20 || ';seats=' || 1 + c % 4 || ';token=' || hex(b % 10000000)
    || ';pay=' || ['card', 'cash', 'wallet', 'invoice'][(a // 5 % 4 + 1)::int] as attributes,
  if(a % 10 < 3, array_to_string(list_transform(range((4 + b % 30)::bigint), lambda i:
    ['The', 'driver', 'was', 'late,', 'kind.', 'très', 'Clean', 'car', 'and',
      'w' || hash(n, i) % 20000][least(hash(i, n) % 14 + 1, 10)::int]), ' '), null) as review,
  printf(['+1 (%03d) %03d-%04d', '%03d.%03d.%04d', '%03d %03d %04d'][(c % 3 + 1)::int],
    (a % 1000)::int, (b % 1000)::int, (c % 10000)::int) as phone,
  printf('{"currency": "%s", "lines": [{"name": "base", "cents": %d}, {"name": "toll", "cents": %d}],'
    || ' "payer": {"id": "%s", "country": "C%d"}}', ['EUR', 'USD', 'JPY'][(b % 3 + 1)::int],
    (price * 80)::int, (c % 500)::int, hex(a), (a % 45)::int) as receipt,
  strftime(pickup, '%Y%m%d')::int as yyyymmdd
from drawn order by n
"""

DRIVERS_SQL = """
select n::int as driver, (hash(n, 1) % $drivers)::int as partner, 'fleet' || hash(n, 2) % 30 as fleet
from range($drivers) t(n)
"""

# Each driver's commission changes every four days.
RATES_SQL = """
select n::int as driver, timestamp '2025-02-01' + to_days((4 * period)::int) as valid_from,
  valid_from + to_days(4) as valid_to, (10 + hash(n, period) % 20)::int as percent
from range($drivers) t(n), range(7) p(period)
"""


def generate(root: Path, scale: float) -> None:
    """Writes one directory for each table under `root`."""
    rides = max(RIDES_PER_DRIVER, int(RIDES * scale))
    sizes = {
        "rides": rides,
        "riders": rides // RIDES_PER_RIDER,
        "drivers": rides // RIDES_PER_DRIVER,
    }
    tables = {
        "rides": (RIDES_SQL, ", partition_by yyyymmdd"),
        "drivers/data.parquet": (DRIVERS_SQL, ""),
        "rates/data.parquet": (RATES_SQL, ""),
    }
    with duckdb.connect() as connection:
        connection.execute("set enable_progress_bar = false")
        for name, (select, options) in tables.items():
            (root / name).parent.mkdir(exist_ok=True)
            for key, size in sizes.items():
                select = select.replace(f"${key}", str(size))
            options = f"format parquet, compression zstd{options}"
            connection.execute(f"copy ({select}) to '{root / name}' ({options})")
