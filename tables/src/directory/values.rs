//! Which partitions a write's files go to, and which others they replace.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use skep_catalog::{Partition, Table};
use skep_types::Result;

use super::Directory;
use super::publish::Delivery;
use crate::partitions::{Spelling, spelled};
use crate::{Commit, Loss, Placed};

/// The files for one list of values.
struct Route<'a> {
    values: Spelling,
    /// Other spellings of the values, whose partitions an overwrite drops.
    others: Vec<Spelling>,
    delivery: Delivery<'a>,
}

impl Directory<'_, '_> {
    /// The deliveries are keyed by their partitions' values, as cast to STRING.
    pub(super) fn deliver_to_partitions(
        &self,
        commit: &mut Commit,
        table: &Table,
        deliveries: BTreeMap<Spelling, Delivery>,
    ) -> Result<()> {
        let is_new = deliveries.values().any(|delivery| delivery.target.new);
        let routes = self.routes(table, deliveries)?;
        let is_remote = self.directory(&table.location)?.is_some_and(|path| path.is_remote());
        let usual = |route: &Route| table.new_partition(route.values.clone(), 0).location;
        let _ahead = self.list_ahead(routes.iter().filter(|_| is_remote).map(usual))?;
        let wanted = routes.iter().flat_map(|route| route.others.iter().chain([&route.values]));
        let wanted = BTreeSet::from_iter(wanted.filter(|_| !is_new).cloned());
        let existing = commit.partitions(table, &Vec::from_iter(wanted))?.into_iter();
        let mut existing = BTreeMap::from_iter(existing.map(|found| (found.values.clone(), found)));

        let mut found = Vec::new();
        for route in routes {
            match existing.remove(&route.values) {
                Some(_) if route.delivery.target.if_not_exists => {}
                Some(partition) => found.push((partition, false, route)),
                None => {
                    let mut partition = self.new_partition(table, route.values.clone())?;
                    if route.delivery.target.placed == Placed::ByUser {
                        partition.location.clone_from(&route.delivery.target.location);
                    }
                    found.push((partition, true, route));
                }
            }
        }
        let new = found.iter_mut().filter(|(_, is_added, route)| {
            *is_added && !is_new && route.delivery.target.placed == Placed::AsUsual
        });
        let mut new = Vec::from_iter(new.map(|(partition, ..)| partition));
        self.adopt_directories(&mut new)?;
        self.check_unshared(&new)?;
        let added = found.iter_mut().filter(|(_, is_added, _)| *is_added);
        self.keep_apart(added.map(|(partition, ..)| partition))?;

        for (mut partition, is_added, Route { others, delivery, .. }) in found {
            self.context.check_cancelled()?;
            for other in others.iter().filter_map(|values| existing.remove(values)) {
                self.supersede(commit, table, other, &partition, &delivery)?;
            }
            if delivery.overwrite {
                commit.release(table, &partition.values);
            }
            let former = (delivery.overwrite && !is_added).then(|| partition.clone());
            let discards = commit.files.discards();
            self.adopt_layout(table, &mut partition, &delivery)?;
            let statistics = partition.statistics.take();
            let place = (&partition.values[..], &*partition.location);
            partition.statistics = self.fill(commit, table, place, statistics, delivery)?;
            if let Some(former) = former.filter(|_| self.has_trashed(commit, discards)) {
                commit.losses.add_partition(Loss::Overwritten, table, former);
            }
            self.touch(&mut partition.properties);
            commit.put_partition(table, partition)?;
        }
        Ok(())
    }

    /// Deliveries whose values mean the same become one.
    fn routes<'a>(
        &self,
        table: &Table,
        deliveries: BTreeMap<Spelling, Delivery<'a>>,
    ) -> Result<Vec<Route<'a>>> {
        let is_settled = deliveries.values().any(|d| d.target.new || d.target.rewrites);
        let spellings = |all: &[Spelling]| match is_settled {
            true => Ok(all.iter().map(|values| vec![values.clone()]).collect()),
            false => self.spellings(table, all),
        };
        let spell = |(values, delivery): (&Spelling, &Delivery)| match delivery.target.rewrites {
            true => values.clone(),
            false => spelled(values, delivery.target.spelling_types.iter()),
        };
        let as_hive = Vec::from_iter(deliveries.iter().map(spell));
        // Under a key of text, `TRUE` and `true` differ. But a partition of the cast's text holds
        // this value's rows too, and an overwrite must replace them.
        let as_cast = Vec::from_iter(deliveries.keys().cloned());
        let mut cast =
            if as_cast == as_hive { Vec::new() } else { spellings(&as_cast)? }.into_iter();

        let mut routes = BTreeMap::<Spelling, Route>::new();
        for (mut equal, delivery) in spellings(&as_hive)?.into_iter().zip(deliveries.into_values())
        {
            let least = equal.iter().min().cloned().unwrap_or_default();
            let values = equal.remove(0);
            equal.extend(cast.next().into_iter().flatten());
            equal.retain(|other| delivery.overwrite && *other != values);
            match routes.entry(least) {
                Entry::Vacant(place) => _ = place.insert(Route { values, others: equal, delivery }),
                Entry::Occupied(mut route) => {
                    let route = route.get_mut();
                    route
                        .others
                        .extend(equal.into_iter().chain(delivery.overwrite.then_some(values)));
                    route.delivery.absorb(delivery)?;
                }
            }
        }
        Ok(routes.into_values().collect())
    }

    /// Drops a partition that spells the values of an overwritten one otherwise.
    fn supersede(
        &self,
        commit: &mut Commit,
        table: &Table,
        old: Partition,
        new: &Partition,
        delivery: &Delivery,
    ) -> Result<()> {
        let [old_name, new_name] = [&old, new].map(|p| table.partition_name(&p.values));
        self.context.warnings.add(format!(
            "the partition {old_name} of {} was overwritten too, as another spelling of {new_name}",
            table.name
        ));
        commit.drop_partition(table, &old.values);
        let directory = self.directory(&old.location)?;
        if directory != self.directory(&new.location)? {
            let nothing = Delivery { target: delivery.target, overwrite: true, files: Vec::new() };
            let discards = commit.files.discards();
            self.fill(commit, table, (&old.values, &old.location), None, nothing)?;
            if self.has_trashed(commit, discards) {
                commit.losses.add_partition(Loss::Overwritten, table, old.clone());
            }
            directory.into_iter().for_each(|path| commit.files.remove_if_empty(path));
            self.vacate_parents(commit, table, &old.location)?;
        }
        Ok(())
    }
}
