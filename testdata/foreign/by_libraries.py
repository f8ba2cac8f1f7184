"""Writes the files here that pyarrow, fastavro and XlsxWriter can: types and codecs that skep only reads."""

from datetime import date, datetime, time
from decimal import Decimal, getcontext
from pathlib import Path
from typing import Any
from uuid import UUID

import fastavro
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import xlsxwriter

HERE = Path(__file__).parent
getcontext().prec = 100


def place(name: str) -> Path:
    """Each table has a folder."""
    (HERE / name).parent.mkdir(exist_ok=True)
    return HERE / name


def parquet(name: str, columns: dict[str, Any], **options: Any) -> None:
    pq.write_table(pa.table(columns), place(name), store_schema=False, **options)


def avro(name: str, types: dict[str, Any], rows: list[list[Any]], codec: str = "null") -> None:
    schema = {
        "type": "record",
        "name": "r",
        "fields": [{"name": n, "type": t} for n, t in types.items()],
    }
    with place(name).open("wb") as file:
        records = [dict(zip(types, row, strict=True)) for row in rows]
        fastavro.writer(file, schema, records, codec=codec, sync_marker=b"0123456789abcdef")


def wide(*texts: str) -> Any:
    return pa.array([Decimal(text) for text in texts], pa.decimal256(76, 38))


def logical_types() -> None:
    ids = pa.array([UUID("123e4567-e89b-12d3-a456-426614174000").bytes, None], pa.uuid())
    times = [time(9, 5), time(23, 59, 59, 250000)]
    units = {"ms": pa.time32("ms"), "us": pa.time64("us"), "ns": pa.time64("ns")}
    parquet("logical/0.parquet", {"id": ids} | {n: pa.array(times, t) for n, t in units.items()})
    micros = {"type": "long", "logicalType": "timestamp-micros"}
    price = {"type": "fixed", "name": "p", "size": 4, "logicalType": "decimal"}
    types = {"seen": ["null", micros], "price": price | {"precision": 6, "scale": 2}}
    avro("logical/0.avro", types, [[1_700_000_000_123_456, Decimal("12.50")]])
    parquet("conflict/0.parquet", {"n": [1], "code": [7]})
    parquet("conflict/1.parquet", {"n": [2], "code": ["x"]})


def workbook() -> None:
    """A title, a margin, merged and empty cells, formulas, and a second sheet."""
    with xlsxwriter.Workbook(place("book/sales.xlsx")) as book:
        book.set_properties({"created": datetime(2024, 1, 1)})
        day = book.add_format({"num_format": "dd.mm.yyyy"})
        moment = book.add_format({"num_format": "m/d/yy h:mm"})
        sheet = book.add_worksheet("Sales")
        sheet.merge_range("B1:E1", "Sales by region")
        sheet.write_row("B3", ["Region", "Day", "Seen", "Zip", "Price", "Twice", "Paid", "Note"])
        sheet.merge_range("B4:B5", "North")
        sheet.write("B7", "South")
        for row, price, code in [(3, 1.234, "01234"), (4, 2, "98765"), (6, -0.5, "00001")]:
            sheet.write_datetime(row, 2, date(2023, row, 4), day)
            sheet.write_datetime(row, 3, datetime(2023, 9, 14, row, 30), moment)
            sheet.write_string(row, 4, code)
            sheet.write_number(row, 5, price)
            sheet.write_formula(row, 6, f"=F{row + 1}*2", None, 2 * price)
            sheet.write_boolean(row, 7, row == 3)
        sheet.write_string("I5", 'say "hi", twice')
        other = book.add_worksheet("Odd ones")
        other.write_row("A1", ["n", "ratio", "later"])
        other.write_row("A2", [1, 0.5])
        other.write("A3", 2)
        other.write_formula("B3", "=1/0", None, "#DIV/0!")
        other.write_formula("C2", "=A2+1", None, "")


def main() -> None:
    logical_types()
    workbook()
    halves = pa.array([-2.0, 0.5, 65504.0, float("nan"), None], pa.float32()).cast(pa.float16())
    parquet("float16/0.parquet", {"h": halves}, row_group_size=2)
    u32, u64 = pa.array([7, 2**32 - 1], pa.uint32()), pa.array([7, 2**64 - 1], pa.uint64())
    lists = pa.array([[], [2**63]], pa.list_(pa.uint64()))
    parquet("unsigned/0.parquet", {"u32": u32, "u64": u64, "items": lists}, row_group_size=1)
    large, fine = wide("1", "2", "1" + "0" * 30), wide("1", "2", "0." + "3" * 38)
    parquet("wide/0.parquet", {"fits": wide("12.5", "-0.001", "0"), "large": large, "fine": fine})
    parquet("cases/0.parquet", {"A": [1], "a": [2], "s": [{"x": 3, "X": 4}]})
    parquet("cases/1.parquet", {"a": [6], "A": [5]})
    parquet("one_case/0.parquet", {"A": [1]})
    parquet("one_case/1.parquet", {"A": [2], "a": [3]})
    first = {
        "id": pa.array([16777217], pa.int32()),
        "big": [2**53 + 1],
        "note": pa.nulls(1),
        "tags": [[]],
    }
    parquet("drifting/0.parquet", first | {"s": [{"a": 1}], "later": pa.nulls(1)})
    second = {"id": pa.array([0.5], pa.float32()), "big": [0.5], "note": ["x"], "tags": [["t"]]}
    parquet("drifting/1.parquet", second | {"s": [{"b": "y", "a": 2}], "later": [[1]]})
    parquet("codecs/brotli.parquet", {"n": pa.array([1], pa.int32())}, compression="brotli")

    events = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction"]
    pyarrow.orc.write_table(
        pa.table(dict.fromkeys(events, (0,)) | {"row": [{"n": 7}]}), place("events/0.orc")
    )

    avro("xz/0.avro", {"n": "int"}, [[1], [2]], codec="xz")
    avro("avro_cases/0.avro", {"A": "int", "a": "int"}, [[1, 2]])
    bignumeric = {"type": "bytes", "logicalType": "decimal", "precision": 77, "scale": 38}
    avro("avro_wide/0.avro", {"d": bignumeric}, [[Decimal("-12.5")], [Decimal(10**30)]])


if __name__ == "__main__":
    main()
