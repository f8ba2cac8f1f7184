"""Arrow batches as a pandas data frame."""

import pandas
import pyarrow
from pyarrow import types


def data_frame(batches: object) -> pandas.DataFrame:
    table = pyarrow.RecordBatchReader.from_stream(batches).read_all()
    masked = {}
    for name, column in zip(table.column_names, table.columns):
        if column.null_count and types.is_integer(column.type):
            masked[name] = pandas.api.types.pandas_dtype(f"Int{column.type.bit_width}")
        elif column.null_count and types.is_boolean(column.type):
            masked[name] = pandas.BooleanDtype()
    # The integers in an array, a map or a struct would become floats beside a NULL too.
    frame = table.drop_columns(list(masked)).to_pandas(
        date_as_object=False, integer_object_nulls=True, maps_as_pydicts="lossy"
    )
    for name, kind in masked.items():
        frame.insert(table.column_names.index(name), name, kind.__from_arrow__(table[name]))
    return frame
