//! A statement's site, without a session.

use std::path::Path;
use std::sync::Arc;

use skep_catalog::Catalog;
use skep_store::Store;
use skep_types::settings::Settings;
use skep_types::{Location, QueryContext, Result};

use crate::{Locator, Scratch, Site};

struct Unmounted;

impl Locator for Unmounted {
    fn resolve(&self, location: &str) -> Result<Location> {
        Ok(at(location))
    }

    fn locate(&self, location: &str) -> Result<Location> {
        Ok(at(location))
    }

    fn resolve_written(&self, written: &str, _: bool) -> Result<Location> {
        Ok(at(written))
    }

    fn check_path(&self, _: &str) -> Result<()> {
        Ok(())
    }
}

pub fn with_site<T>(
    catalog: &Catalog,
    settings: &[(&str, &str)],
    work: impl FnOnce(Site) -> T,
) -> T {
    let (context, warehouse) = (&context(settings), &at(catalog.home().parent().unwrap()));
    let (store, scratch, locator) = (&Store::new(context), &Scratch::default(), &Unmounted);
    work(Site {
        context,
        catalog,
        store,
        locator,
        warehouse,
        overlay: None,
        scratch,
        checking: false,
    })
}

pub fn at(path: impl AsRef<Path>) -> Location {
    path.as_ref().into()
}

pub fn context(settings: &[(&str, &str)]) -> QueryContext {
    let settings = settings.iter().map(|(key, value)| (key.to_string(), value.to_string()));
    QueryContext { settings: Arc::new(Settings(settings.collect())), ..QueryContext::default() }
}
