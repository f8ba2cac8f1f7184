//! Checks of a call's arguments, with messages that say what the function takes.

use std::fmt::Display;
use std::ops::{Bound, RangeBounds};

use skep_types::cast::cast_value;
use skep_types::function::Call;
use skep_types::{Error, HiveType, Result, Value, codes};

/// Arguments are indexed from zero here, and from one in messages.
pub trait Arguments {
    /// Checks how many arguments there are.
    fn count(&self, allowed: impl RangeBounds<usize>) -> Result<()>;

    /// The type of an argument that [`Self::count`] has shown to be there.
    fn ty(&self, index: usize) -> &HiveType;

    /// The arguments' own types, as parameters that convert nothing.
    fn types(&self) -> Vec<HiveType>;

    /// Checks that an argument, if there is one, is a bare NULL or of a type that `accepts`.
    /// `expected` completes "must be ...".
    fn require(&self, index: usize, expected: &str, accepts: fn(&HiveType) -> bool) -> Result<()>;

    /// The parameters of a function that takes `types`, of which the first `required` must be
    /// given. STRING takes any primitive; an integer type any integer; FLOAT, DOUBLE and DECIMAL
    /// any number or text; BINARY also text; a date or time type any of them or text.
    fn takes(&self, types: &[HiveType], required: usize) -> Result<Vec<HiveType>>;

    /// The value of an argument that must be constant, cast to `ty`. It may be NULL.
    fn constant(&self, index: usize, ty: &HiveType) -> Result<Value>;

    /// The value of an argument that must be constant text, and not NULL.
    fn constant_text(&self, index: usize) -> Result<String>;

    /// The error for an argument of the wrong type.
    fn wrong_type(&self, index: usize, expected: impl Display) -> Error;

    /// An error in the call, which names the function.
    fn invalid(&self, problem: impl Display) -> Error;

    /// The error for a name that no provider knows.
    fn unknown(&self) -> Error;
}

pub fn is_primitive(ty: &HiveType) -> bool {
    !ty.is_complex()
}

impl Arguments for Call<'_> {
    fn count(&self, allowed: impl RangeBounds<usize>) -> Result<()> {
        if allowed.contains(&self.args.len()) {
            return Ok(());
        }
        let least = if let Bound::Included(&least) = allowed.start_bound() { least } else { 0 };
        let most = match allowed.end_bound() {
            Bound::Included(&most) => Some(most),
            Bound::Excluded(&end) => Some(end - 1),
            Bound::Unbounded => None,
        };
        Err(wrong_count(self, least, most))
    }

    fn ty(&self, index: usize) -> &HiveType {
        &self.args[index].ty
    }

    fn types(&self) -> Vec<HiveType> {
        self.args.iter().map(|arg| arg.ty.clone()).collect()
    }

    fn require(&self, index: usize, expected: &str, accepts: fn(&HiveType) -> bool) -> Result<()> {
        match self.args.get(index) {
            Some(arg) if arg.ty != HiveType::Void && !accepts(&arg.ty) => {
                Err(self.wrong_type(index, expected))
            }
            _ => Ok(()),
        }
    }

    fn takes(&self, types: &[HiveType], required: usize) -> Result<Vec<HiveType>> {
        self.count(required..=types.len())?;
        let types = &types[..self.args.len()];
        for (index, ty) in types.iter().enumerate() {
            match ty {
                ty if ty == self.ty(index) || *self.ty(index) == HiveType::Void => {}
                ty if ty.is_text() => self.require(index, "text", is_primitive)?,
                ty if ty.is_integer() => self.require(index, "an integer", HiveType::is_integer)?,
                ty if ty.is_numeric() => {
                    self.require(index, "a number", |ty| ty.is_numeric() || ty.is_text())?;
                }
                ty if ty.is_temporal() => {
                    let expected = "a date, a timestamp or text";
                    self.require(index, expected, |ty| ty.is_temporal() || ty.is_text())?;
                }
                HiveType::Binary => self.require(index, "text or binary", HiveType::is_text)?,
                ty => return Err(self.wrong_type(index, ty)),
            }
        }
        Ok(types.to_vec())
    }

    fn constant(&self, index: usize, ty: &HiveType) -> Result<Value> {
        match &self.args[index].constant {
            Some(value) if self.ty(index) == ty => Ok(value.clone()),
            Some(value) => cast_value(value, self.ty(index), ty, self.context),
            None => Err(self.invalid(format!("argument {} must be a constant", index + 1))),
        }
    }

    fn constant_text(&self, index: usize) -> Result<String> {
        self.require(index, "text", HiveType::is_text)?;
        match self.constant(index, &HiveType::String)? {
            Value::String(text) => Ok(String::from_utf8_lossy(&text).into()),
            _ => Err(self.invalid(format!("argument {} must not be NULL", index + 1))),
        }
    }

    fn wrong_type(&self, index: usize, expected: impl Display) -> Error {
        let (name, position, found) = (self.name, index + 1, self.ty(index));
        Error::semantic(format!("argument {position} of {name} must be {expected}, not {found}"))
            .with_code(codes::INVALID_ARGUMENT_TYPE)
    }

    fn invalid(&self, problem: impl Display) -> Error {
        Error::semantic(format!("{}: {problem}", self.name)).with_code(codes::INVALID_ARGUMENT)
    }

    fn unknown(&self) -> Error {
        Error::semantic(format!("unknown function {}", self.name))
            .with_code(codes::INVALID_FUNCTION)
    }
}

fn wrong_count(call: &Call, least: usize, most: Option<usize>) -> Error {
    let expected = match most {
        Some(0) => "no arguments".into(),
        Some(1) if least == 1 => "1 argument".into(),
        Some(most) if most == least => format!("{least} arguments"),
        Some(most) if most == least + 1 => format!("{least} or {most} arguments"),
        Some(most) => format!("{least} to {most} arguments"),
        None if least == 1 => "at least 1 argument".into(),
        None => format!("at least {least} arguments"),
    };
    Error::semantic(format!("{} takes {expected}, not {}", call.name, call.args.len()))
        .with_code(codes::INVALID_ARGUMENT_LENGTH)
}
