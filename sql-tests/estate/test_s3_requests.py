"""What skep asks of S3, seen through a proxy."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from clients import lines
from proxies import Fault
from servers import ACCESS_KEY, BUCKET, REGION, SECRET_KEY

pytestmark = pytest.mark.parametrize("catalog", ["embedded"])


def numbers(count):
    return f"(SELECT posexplode(split(space({count - 1}), ' ')) AS (i, blank)) numbers"


def test_a_point_query_fetches_only_footers_and_matching_pages(skep, s3, s3_proxy, name):
    # One row group, so that only the page index can spare the rest.
    skep.rows(f"""SET parquet.block.size=1073741824; SET parquet.page.size=65536; SET skep.threads=1;
        CREATE TABLE t STORED AS PARQUET AS SELECT i, md5(string(i)) AS a, sha1(string(i)) AS b
        FROM {numbers(500_000)} ORDER BY i""")
    stored = s3.list_objects_v2(Bucket=BUCKET, Prefix=f"{name}/db/t/0")["Contents"]
    size = sum(file["Size"] for file in stored)

    def fetched(query, expected):
        s3_proxy.reset()
        assert skep.using(s3_proxy.settings).rows(query) == [expected]
        total = sum(request.reply_bytes for request in s3_proxy.requests)
        print(f"{query}: {total} of {size} bytes in {len(s3_proxy.requests)} requests")
        assert len(s3_proxy.requests) < 60
        return total

    assert fetched("SELECT count(*) FROM t", "500000") < size / 50
    point = "SELECT a = md5('312345') AND b = sha1('312345') FROM t WHERE i = 312345"
    assert fetched(point, "true") < size / 25
    assert fetched("SELECT sum(i) FROM t", str(sum(range(500_000)))) < size / 8
    whole = fetched("SELECT count(*) FROM t WHERE a != b AND i >= 0", "500000")
    assert size * 0.9 < whole < size * 1.2


def test_a_listing_has_more_than_one_page(skep, s3, name):
    def put(number):
        s3.put_object(Bucket=BUCKET, Key=f"{name}/db/t/part-{number}", Body=b"%d\n" % number)

    skep.rows("CREATE TABLE t (n INT)")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, range(1100)))
    assert skep.rows("SELECT count(*), sum(n) FROM t") == lines((1100, sum(range(1100))))
    assert skep.rows("INSERT OVERWRITE TABLE t VALUES (7); SELECT n FROM t") == ["7"]


@pytest.mark.parametrize("fault", [fault for fault in Fault if fault is not Fault.DENIED], ids=str)
def test_passing_faults_are_retried(skep, s3_proxy, fault):
    skep.rows(f"""CREATE TABLE source AS SELECT i, sha2(string(i), 256) AS noise
        FROM {numbers(250_000)}; CREATE TABLE t STORED AS PARQUET AS SELECT -1 AS i, '' AS noise""")
    attempts = Counter()

    def first_attempt(request):
        attempts[request.method, request.target] += 1
        return fault if attempts[request.method, request.target] == 1 else None

    s3_proxy.reset(first_attempt)
    assert skep.using(s3_proxy.settings).rows("""INSERT OVERWRITE TABLE t SELECT * FROM source;
        SELECT count(*), sum(i), min(length(noise)) FROM t""") == lines(
        (250_000, sum(range(250_000)), 64)
    )
    assert max(attempts.values()) > 1


@pytest.mark.parametrize("fault", [Fault.BUSY, Fault.DENIED], ids=str)
def test_a_lasting_fault_is_an_error_and_never_an_empty_table(skep, s3_proxy, fault, name):
    skep.rows("CREATE TABLE t AS SELECT 1 AS n")
    s3_proxy.reset(lambda _: fault)
    assert f"{name}/db/t" in skep.using(s3_proxy.settings).error("SELECT n FROM t")


def test_a_missing_bucket_is_named(skep):
    script = "CREATE EXTERNAL TABLE t (n INT) LOCATION 's3a://absent/t'; SELECT * FROM t"
    assert "absent" in skep.error(script)


def test_keys_may_come_from_the_environment_and_s3_is_s3a(skep, name):
    skep.rows("CREATE TABLE t AS SELECT 1 AS n")
    settings = {key: value for key, value in skep.settings.items() if not key.endswith(".key")}
    variables = {
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_REGION": REGION,
    }
    client = replace(skep, settings=settings, environment=variables)
    assert client.rows(f"SELECT n FROM t; dfs -cat s3://{BUCKET}/{name}/db/t/*") == ["1", "1"]
