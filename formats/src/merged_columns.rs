//! The columns of several files that each say what they hold, as one table without DDL has them.

use skep_store::{StoredFile, concurrently};
use skep_types::cast::is_lossless;
use skep_types::{Error, Field, HiveType, Result, Storage, coerce};

use crate::caveats::Caveat;
use crate::file_options::{FileOptions, types_option};
use crate::names::{distinct, with_distinct_names};

/// The columns of all the files, each in a type that holds every file's values. One that the files
/// disagree on is marked in `storage` as unreadable.
pub fn merged_columns(
    files: &[StoredFile],
    columns: fn(&StoredFile) -> Result<Vec<Field>>,
    options: &FileOptions,
    storage: &mut Storage,
) -> Result<Vec<Field>> {
    let columns: Result<Vec<_>> = match files.iter().any(|file| file.path.is_remote()) {
        true => concurrently(files, columns),
        false => files.iter().map(columns).collect(),
    };
    let (columns, mut all, mut conflicts) = (columns?, Vec::new(), Vec::new());
    for (file, fields) in files.iter().zip(&columns) {
        conflicts.extend(add_fields(&mut all, fields).into_iter().map(|(at, why)| (file, at, why)));
    }
    for (file, fields) in files.iter().zip(&columns).filter(|(_, own)| own.len() < all.len()) {
        check_folders(file, fields, &all)?;
    }
    if all.is_empty() {
        return Err(Error::file("read", &files[0], "it has no columns"));
    }
    let mut fields = declared(&all);
    for (file, at, mut why) in conflicts {
        let name = &fields[at].name;
        let own = || columns.iter().flatten().filter(|field| field.name.to_lowercase() == *name);
        let is_simple = own().all(|field| !field.ty.is_complex() && field.name == all[at].name);
        if is_simple && options.type_of(name).is_some() {
            continue;
        } else if is_simple {
            why += &format!(". Add the option {}", types_option(name, "STRING"));
        }
        Caveat::Unreadable(Error::file("read", file, why).message).attach(name, storage);
    }
    for field in &mut fields {
        field.ty = options.type_of(&field.name).unwrap_or(&field.ty).clone();
    }
    Ok(fields)
}

/// A column hides a folder's key of the same name, so a file that lacks it would read it as NULL.
fn check_folders(file: &StoredFile, own: &[Field], all: &[Field]) -> Result<()> {
    let has = |fields: &[Field], key: &str| fields.iter().any(|f| f.name.eq_ignore_ascii_case(key));
    let folders = file.path.within_root().parent().into_iter().flatten();
    let mut keys = folders.filter_map(|folder| Some(folder.to_str()?.split_once('=')?.0));
    match keys.find(|key| has(all, key) && !has(own, key)) {
        Some(key) => {
            let cause = format_args!("only its folder has {key}, which is a column of other files");
            Err(Error::file("read", file, cause))
        }
        None => Ok(()),
    }
}

/// Both lists have the files' own names. Gives what does not agree, by position in `known`.
fn add_fields(known: &mut Vec<Field>, fields: &[Field]) -> Vec<(usize, String)> {
    let mut conflicts = Vec::new();
    if known == fields {
        return conflicts;
    }
    let names = |fields: &[Field]| distinct(fields.iter().map(|field| field.name.as_str()));
    let known_names = names(known);
    for (field, name) in fields.iter().zip(names(fields)) {
        let earlier = known_names.iter().position(|known| *known == name);
        let namesake = known[..known_names.len()].iter().position(|known| known.name == field.name);
        let is_same = match earlier.map(|at| &known[at].name) {
            Some(earlier) if *earlier == field.name => true,
            Some(earlier) if earlier.to_lowercase() != field.name.to_lowercase() => false,
            _ => namesake.is_none(),
        };
        if !is_same {
            let name = &field.name;
            let why = format!(
                "{name} differs from another name only in letter case, and not all files have both"
            );
            conflicts.extend(earlier.into_iter().chain(namesake).map(|at| (at, why.clone())));
        } else if let Some(at) = earlier {
            match common(&field.name, &known[at].ty, &field.ty) {
                Ok(ty) => known[at].ty = ty,
                Err(why) => conflicts.push((at, why)),
            }
        } else {
            known.push(field.clone());
        }
    }
    conflicts
}

fn common(name: &str, before: &HiveType, here: &HiveType) -> Result<HiveType, String> {
    use HiveType::*;
    Ok(match (before, here) {
        (Struct(known), Struct(fields)) => {
            let mut known = known.to_vec();
            add_fields(&mut known, fields).into_iter().try_for_each(|(_, why)| Err(why))?;
            Struct(known.into())
        }
        (Array(before), Array(here)) => HiveType::array(common(name, before, here)?),
        (Map(key, value), Map(new_key, new_value)) => {
            HiveType::map(common(name, key, new_key)?, common(name, value, new_value)?)
        }
        // Some writers do not mark their strings.
        (String, Binary) | (Binary, String) => String,
        _ => match coerce::within_family(before, here) {
            Some(Float) if !is_lossless(before, &Float) || !is_lossless(here, &Float) => Double,
            Some(ty) => ty,
            None => return Err(format!("{name} is {here} here, and {before} in earlier files")),
        },
    })
}

fn declared(fields: &[Field]) -> Vec<Field> {
    with_distinct_names(fields.iter().map(|field| (field.name.as_str(), declared_type(&field.ty))))
}

fn declared_type(ty: &HiveType) -> HiveType {
    match ty {
        // No file has a value, and no table can declare this type.
        HiveType::Void => HiveType::Int,
        HiveType::Struct(fields) => HiveType::Struct(declared(fields).into()),
        HiveType::Array(element) => HiveType::array(declared_type(element)),
        HiveType::Map(key, value) => HiveType::map(declared_type(key), declared_type(value)),
        ty => ty.clone(),
    }
}
