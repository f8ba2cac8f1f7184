//! The paths of `get_json_object`, and how one is followed.

use std::borrow::Cow;

use super::document::{Json, array_text};

#[derive(Clone)]
pub enum Step {
    /// Starts a path such as `$[0]`, which only an array has.
    RootArray,
    Key(String),
    /// `[n]` or, for `None`, `[*]`, one after the other.
    Indices(Vec<Option<usize>>),
}

pub fn parse_path(path: &str) -> Option<Vec<Step>> {
    let rest =
        path.strip_prefix('$').filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))?;
    // `$.[0]` is `$[0]`.
    let rest = rest.strip_prefix('.').filter(|rest| rest.starts_with('[')).unwrap_or(rest);
    let mut steps = Vec::from_iter(rest.starts_with('[').then_some(Step::RootArray));
    for (at, part) in rest.split('.').enumerate() {
        // In Hive a key ends, unnoticed, at the first character that is not one of these.
        let in_key = |c: char| c.is_ascii_alphanumeric() || "_-: \t\n\x0B\x0C\r".contains(c);
        match part.split(|c| !in_key(c)).next()? {
            "" if at == 0 => {}
            "" => return None,
            key => steps.push(Step::Key(key.into())),
        }
        let indices = part.split('[').skip(1).filter_map(|index| match index.split_once(']')?.0 {
            "*" => Some(None),
            digits => digits
                .starts_with(|c: char| c.is_ascii_digit())
                .then(|| digits.parse().ok())?
                .map(Some),
        });
        steps.extend(
            Some(indices.collect::<Vec<_>>()).filter(|all| !all.is_empty()).map(Step::Indices),
        );
    }
    Some(steps)
}

enum Found<'a> {
    One(Json<'a>),
    /// An array of values gathered from several places.
    Gathered(Vec<Json<'a>>),
}

impl<'a> Found<'a> {
    fn into_elements(self) -> Vec<Json<'a>> {
        match self {
            Self::One(value) => value.elements(),
            Self::Gathered(values) => values,
        }
    }

    fn follow(self, step: &Step) -> Option<Self> {
        match (self, step) {
            (Self::One(value), Step::RootArray) if !value.is_array() => None,
            (array, Step::RootArray) => Some(array),
            (Self::One(value), Step::Key(key)) if !value.is_array() => {
                value.member(key).map(Self::One)
            }
            // A key of an array is that key of each of its objects, with arrays flattened.
            (array, Step::Key(key)) => {
                let values =
                    array.into_elements().into_iter().filter_map(|element| element.member(key));
                let values = values.filter(|value| !value.is_null());
                let values: Vec<_> = values
                    .flat_map(|v| if v.is_array() { v.elements() } else { vec![v] })
                    .collect();
                (!values.is_empty()).then_some(Self::Gathered(values))
            }
            (Self::One(value), Step::Indices(indices)) if !indices.contains(&None) => {
                let mut indices = indices.iter().flatten();
                indices.try_fold(value, |array, &index| array.element(index)).map(Self::One)
            }
            (array, Step::Indices(indices)) => {
                let mut found = vec![array];
                for index in indices {
                    let (skipped, taken) = index.map_or((0, usize::MAX), |index| (index, 1));
                    let chosen =
                        |array: Self| array.into_elements().into_iter().skip(skipped).take(taken);
                    found = found.into_iter().flat_map(chosen).map(Self::One).collect();
                }
                if found.len() < 2 {
                    return found.pop();
                }
                let value = |found| if let Self::One(value) = found { Some(value) } else { None };
                Some(Self::Gathered(found.into_iter().filter_map(value).collect()))
            }
        }
    }
}

pub fn extract<'a>(json: &'a str, steps: &[Step]) -> Option<Cow<'a, str>> {
    let (start, steps) = match steps {
        // Validates the document and finds the key in one pass.
        [Step::Key(key), rest @ ..] => (Json::member_of(json, key)?, rest),
        _ => (Json::parse(json).filter(|root| root.is_array() || root.is_object())?, steps),
    };
    follow(start, steps)
}

#[inline]
pub fn follow<'a>(start: Json<'a>, steps: &[Step]) -> Option<Cow<'a, str>> {
    match steps.iter().try_fold(Found::One(start), Found::follow)? {
        Found::One(value) => value.text(),
        Found::Gathered(values) => Some(array_text(&values).into()),
    }
}
