//! From a result's arrays to Python's own values, a column at a time.

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray};
use arrow::datatypes::*;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyOverflowError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{
    PyBytes, PyDate, PyDateTime, PyDelta, PyDict, PyList, PyTuple, PyType, PyTzInfo,
};
use skep_types::text::write_decimal;
use skep_types::time::{Civil, NANOS_PER_SECOND, split_days};
use skep_types::{Batch, Field, HiveType};

use super::lists::own_members;
use super::outgoing::as_shown;
use crate::errors;

type Object<'py> = Bound<'py, PyAny>;

pub fn append_tuples(list: &Bound<'_, PyList>, batch: &Batch, columns: &[Field]) -> PyResult<()> {
    let py = list.py();
    let mut all = Vec::with_capacity(columns.len());
    for (array, Field { name, ty }) in batch.columns.iter().zip(columns) {
        let values = objects(py, array, ty).map_err(|error| {
            match error.is_instance_of::<PyValueError>(py)
                || error.is_instance_of::<PyOverflowError>(py)
            {
                true => errors::named(
                    "DataError",
                    &format!("in the column {name}, {}", error.value(py)),
                ),
                false => error,
            }
        });
        all.push(values?.into_iter());
    }
    (0..batch.rows)
        .try_for_each(|_| list.append(PyTuple::new(py, all.iter_mut().map(Iterator::next))?))
}

fn objects<'py>(py: Python<'py>, array: &ArrayRef, ty: &HiveType) -> PyResult<Vec<Object<'py>>> {
    let rows = || (0..array.len()).map(|row| array.is_valid(row).then_some(row));
    let nanos = || array.as_primitive::<Decimal128Type>().iter();
    match ty {
        HiveType::Void | HiveType::Boolean => each(py, array.as_boolean().iter(), Ok),
        HiveType::TinyInt => numbers::<Int8Type>(py, array),
        HiveType::SmallInt => numbers::<Int16Type>(py, array),
        HiveType::Int => numbers::<Int32Type>(py, array),
        HiveType::BigInt => numbers::<Int64Type>(py, array),
        HiveType::Float => numbers::<Float32Type>(py, array),
        HiveType::Double => numbers::<Float64Type>(py, array),
        &HiveType::Decimal { scale, .. } => {
            static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
            let (class, mut text) = (DECIMAL.import(py, "decimal", "Decimal")?, Vec::new());
            let narrow = array.as_primitive_opt::<Decimal64Type>();
            let wide = |row| array.as_primitive::<Decimal128Type>().value(row);
            each(py, rows(), |row| {
                text.clear();
                write_decimal(
                    narrow.map_or_else(|| wide(row), |n| n.value(row).into()),
                    scale,
                    &mut text,
                );
                class.call1((String::from_utf8_lossy(&text),))
            })
        }
        HiveType::String
        | HiveType::Char(_)
        | HiveType::Varchar(_)
        | HiveType::IntervalYearMonth => each(py, as_shown(array, ty).iter(), Ok),
        HiveType::Binary => {
            each(py, array.as_binary_view().iter(), |bytes| Ok(PyBytes::new(py, bytes)))
        }
        HiveType::Date => each(py, array.as_primitive::<Date32Type>().iter(), |days| {
            let Civil { year, month, day } = Civil::from_days(days);
            PyDate::new(py, year, month, day)
        }),
        HiveType::Timestamp => each(py, nanos(), |nanos| moment(py, nanos, None)),
        HiveType::TimestampLocalTz => {
            let utc = PyTzInfo::utc(py)?;
            each(py, nanos(), |nanos| moment(py, nanos, Some(&utc)))
        }
        HiveType::IntervalDayTime => each(py, nanos(), |nanos| {
            let (days, seconds, micros) = split(nanos);
            PyDelta::new(py, days, seconds as i32, micros as i32, true)
        }),
        HiveType::Array(member) => {
            let (lengths, members) = members_of(array)?;
            let mut members = objects(py, &members, member)?.into_iter();
            each(py, rows(), |row| PyList::new(py, members.by_ref().take(lengths[row])))
        }
        HiveType::Map(key, value) => {
            let (lengths, entries) = members_of(array)?;
            let keys = objects(py, entries.as_struct().column(0), key)?;
            let mut entries =
                keys.into_iter().zip(objects(py, entries.as_struct().column(1), value)?);
            each(py, rows(), |row| dictionary(py, entries.by_ref().take(lengths[row])))
        }
        HiveType::Struct(fields) => {
            let members = array.as_struct().columns().iter().zip(fields.iter());
            let members = members.map(|(column, field)| {
                Ok((field.name.as_str().into_bound_py_any(py)?, objects(py, column, &field.ty)?))
            });
            let members = members.collect::<PyResult<Vec<_>>>()?;
            each(py, rows(), |row| {
                dictionary(
                    py,
                    members.iter().map(|(name, values)| (name.clone(), values[row].clone())),
                )
            })
        }
        HiveType::Union(variants) => {
            let columns = array.as_struct().columns();
            let members =
                columns[1..].iter().zip(variants.iter()).map(|(c, ty)| objects(py, c, ty));
            let members = members.collect::<PyResult<Vec<_>>>()?;
            each(py, rows(), |row| {
                let tag = columns[0].as_primitive::<Int8Type>().value(row);
                dictionary(py, [(tag.into_bound_py_any(py)?, members[tag as usize][row].clone())])
            })
        }
    }
}

fn each<'py, T, P: IntoPyObject<'py>>(
    py: Python<'py>,
    values: impl Iterator<Item = Option<T>>,
    mut convert: impl FnMut(T) -> PyResult<P>,
) -> PyResult<Vec<Object<'py>>> {
    let mut objects = Vec::with_capacity(values.size_hint().0);
    for value in values {
        objects.push(value.map(&mut convert).transpose()?.into_bound_py_any(py)?);
    }
    Ok(objects)
}

fn numbers<'py, T: ArrowPrimitiveType<Native: for<'any> IntoPyObject<'any>>>(
    py: Python<'py>,
    array: &ArrayRef,
) -> PyResult<Vec<Object<'py>>> {
    each(py, array.as_primitive::<T>().iter(), Ok)
}

fn members_of(array: &ArrayRef) -> PyResult<(Vec<usize>, ArrayRef)> {
    let lists = array.as_list::<i32>();
    let (offsets, members) =
        own_members(lists.value_offsets(), lists.values(), lists.nulls()).map_err(errors::of)?;
    Ok((offsets.lengths().collect(), members))
}

fn dictionary<'py>(
    py: Python<'py>,
    entries: impl IntoIterator<Item = (Object<'py>, Object<'py>)>,
) -> PyResult<Bound<'py, PyDict>> {
    let dictionary = PyDict::new(py);
    entries.into_iter().try_for_each(|(key, value)| dictionary.set_item(key, value))?;
    Ok(dictionary)
}

/// Days, seconds and microseconds. Python's times have nothing finer.
fn split(nanos: i128) -> (i32, u32, u32) {
    let (days, rest) = split_days(nanos);
    (days, (rest / NANOS_PER_SECOND) as u32, (rest % NANOS_PER_SECOND / 1000) as u32)
}

fn moment<'py>(
    py: Python<'py>,
    nanos: i128,
    zone: Option<&Bound<'py, PyTzInfo>>,
) -> PyResult<Bound<'py, PyDateTime>> {
    let (days, seconds, micros) = split(nanos);
    let Civil { year, month, day } = Civil::from_days(days);
    let [hour, minute, second] = [seconds / 3600, seconds / 60 % 60, seconds % 60].map(|n| n as u8);
    PyDateTime::new(py, year, month, day, hour, minute, second, micros, zone)
}
