//! The form in which a method of the JDK is declared, and what its body works with.

use std::borrow::Cow;

use skep_types::{Error, HiveType, Value};

use crate::kernel::Compiled;
use crate::scalar::pattern::matcher::JavaRegex;
use crate::scalar::uuid::Uuid;

/// A Java type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    Text,
    Bytes,
    Date,
    Timestamp,
    /// Anything, as its text.
    Object,
}

impl Type {
    pub fn hive(self) -> HiveType {
        match self {
            Self::Boolean => HiveType::Boolean,
            Self::Byte => HiveType::TinyInt,
            Self::Short => HiveType::SmallInt,
            Self::Int => HiveType::Int,
            Self::Long => HiveType::BigInt,
            Self::Float => HiveType::Float,
            Self::Double => HiveType::Double,
            Self::Text | Self::Object => HiveType::String,
            Self::Bytes => HiveType::Binary,
            Self::Date => HiveType::Date,
            Self::Timestamp => HiveType::Timestamp,
        }
    }

    /// Whether an argument of another type than its own may be converted to it.
    pub fn widens(self, given: &HiveType) -> bool {
        match self {
            _ if *given == HiveType::Void || *given == self.hive() => true,
            Self::Int => matches!(given, HiveType::TinyInt | HiveType::SmallInt),
            Self::Long => given.is_integer(),
            Self::Double => given.is_numeric(),
            Self::Text => given.is_text(),
            Self::Object => !given.is_complex() && *given != HiveType::Binary,
            _ => false,
        }
    }
}

/// `None` stands for an exception.
pub type Body = fn(&mut Args) -> Option<Value>;

pub struct Method {
    pub name: &'static str,
    /// The object comes first, unless the method is static.
    pub parameters: &'static [Type],
    pub returns: Type,
    pub body: Body,
}

/// `name(parameters) -> result = |args| body;`, where the body gives a [`Returned`], and may use `?`.
macro_rules! methods {
    ($($name:ident($($parameter:ident),*) -> $returns:ident = |$args:pat_param| $body:expr;)*) => {
        &[$($crate::scalar::reflect::method::Method {
            name: stringify!($name),
            parameters: &[$($crate::scalar::reflect::method::Type::$parameter),*],
            returns: $crate::scalar::reflect::method::Type::$returns,
            body: |$args| Some($crate::scalar::reflect::method::Returned::value($body)),
        }),*]
    };
}
pub(super) use methods;

/// The arguments of one row. Reading one that is NULL gives `None`, as Java would throw.
#[derive(Clone)]
pub struct Args {
    pub values: Vec<Value>,
    pub patterns: Compiled<JavaRegex>,
    /// When the statement started, in milliseconds.
    pub now: i64,
    /// What went wrong that is no exception of Java's.
    pub failure: Option<Error>,
}

impl Args {
    pub fn long(&self, index: usize) -> Option<i64> {
        self.values[index].as_int()
    }

    pub fn int(&self, index: usize) -> Option<i32> {
        self.long(index).map(|value| value as i32)
    }

    pub fn double(&self, index: usize) -> Option<f64> {
        self.values[index].as_double()
    }

    pub fn bytes(&self, index: usize) -> Option<&[u8]> {
        self.values[index].as_bytes()
    }

    pub fn text(&self, index: usize) -> Option<Cow<'_, str>> {
        self.bytes(index).map(String::from_utf8_lossy)
    }
}

pub trait Returned {
    fn value(self) -> Value;
}

macro_rules! returned {
    ($($rust:ty => $wrap:expr;)*) => {$(
        impl Returned for $rust {
            fn value(self) -> Value {
                $wrap(self)
            }
        }
    )*};
}

returned! {
    bool => Value::Boolean;
    i32 => |value: i32| Value::Int(value.into());
    i64 => Value::Int;
    f64 => Value::double;
    String => Value::string;
    &str => Value::string;
    Uuid => |uuid: Uuid| Value::String(uuid.into());
    Value => std::convert::identity;
}
