//! Follows a column back through a DAG: to the scans that it comes from, and to the joins that
//! have already confined it to their keys.

use skep_dag::{
    ColumnId, Dag, EdgeId, EdgeKind, Expr, Input, Join, JoinKind, Limit, Named, Operator,
};

use crate::plan::terms::equal_means_same;

/// How many operators one search passes, which keeps long chains of joins near linear.
const SEARCH_STEPS: usize = 200;

/// The rows of a vertex after its input and this many of its operators.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub vertex: usize,
    pub operators: usize,
}

/// A join, and where its probe rows come from.
pub(super) struct JoinSite<'a> {
    pub join: &'a Join,
    pub build: EdgeId,
    pub probe: Vec<Place>,
}

pub(super) struct Lineage<'a> {
    dag: &'a Dag,
    producers: Vec<Vec<usize>>,
    readers: Vec<usize>,
}

/// Where a column comes from, one step back.
enum Step<'a> {
    Scan,
    From(Vec<Place>, ColumnId),
    Join(JoinSite<'a>),
    Unknown,
}

impl<'a> Lineage<'a> {
    pub fn new(dag: &'a Dag) -> Self {
        let (mut producers, mut readers) =
            (vec![Vec::new(); dag.edges.len()], vec![0; dag.edges.len()]);
        for (index, vertex) in dag.vertices.iter().enumerate() {
            producers[vertex.output.0].push(index);
            vertex.edges_read().for_each(|edge| readers[edge.0] += 1);
        }
        Self { dag, producers, readers }
    }

    pub fn joins(&self) -> impl Iterator<Item = JoinSite<'a>> {
        let vertices = self.dag.vertices.iter().enumerate();
        let places = vertices.flat_map(|(vertex, v)| {
            (0..=v.operators.len()).map(move |operators| Place { vertex, operators })
        });
        places.filter_map(|place| self.join_before(place))
    }

    fn join_before(&self, place: Place) -> Option<JoinSite<'a>> {
        let vertex = &self.dag.vertices[place.vertex];
        match (place.operators.checked_sub(1), &vertex.input) {
            (Some(operators), _) => match &vertex.operators[operators] {
                Operator::MapJoin { table, join } => Some(JoinSite {
                    join,
                    build: *table,
                    probe: vec![Place { operators, ..place }],
                }),
                _ => None,
            },
            (None, Input::ShuffleJoin { probe, build, join, .. }) => {
                Some(JoinSite { join, build: *build, probe: self.producing(*probe) })
            }
            (None, _) => None,
        }
    }

    /// The ends of the vertices that feed `edge`, unless another reader needs all their rows.
    pub fn producing(&self, edge: EdgeId) -> Vec<Place> {
        let end = |&vertex: &usize| Place {
            vertex,
            operators: self.dag.vertices[vertex].operators.len(),
        };
        self.producers[edge.0].iter().filter(|_| self.readers[edge.0] == 1).map(end).collect()
    }

    /// Whether the rows at `place` are those of a scan, untouched.
    pub fn is_scan(&self, place: Place) -> bool {
        place.operators == 0 && matches!(self.dag.vertices[place.vertex].input, Input::Scan(_))
    }

    fn step(&self, place: Place, column: ColumnId) -> Step<'a> {
        if let Some(site) = self.join_before(place) {
            return Step::Join(site);
        }
        let vertex = &self.dag.vertices[place.vertex];
        let source = |columns: &[Named]| columns.iter().find(|c| c.id == column)?.expr.as_column();
        let (places, source) = match (place.operators.checked_sub(1), &vertex.input) {
            (Some(operators), _) => {
                let source = match &vertex.operators[operators] {
                    Operator::Project(columns) => source(columns),
                    Operator::Expand(expand) => {
                        expand.columns.iter().position(|c| c.id == column).and_then(|at| {
                            let first = &expand.projections.first()?[at];
                            first
                                .as_column()
                                .filter(|_| expand.projections.iter().all(|p| p[at] == *first))
                        })
                    }
                    Operator::Generate(generate)
                        if generate.columns.iter().any(|c| c.id == column) =>
                    {
                        None
                    }
                    _ => Some(column),
                };
                (vec![Place { operators, ..place }], source)
            }
            (None, Input::Scan(_)) => return Step::Scan,
            (None, Input::Edge(edge)) => {
                let source = match &self.dag.edges[edge.0].kind {
                    EdgeKind::Aggregate(aggregate) => source(&aggregate.keys),
                    EdgeKind::Window(window) => window
                        .partition_by
                        .iter()
                        .filter_map(Expr::as_column)
                        .find(|key| *key == column),
                    EdgeKind::OneToOne(limit) | EdgeKind::Sort { limit, .. }
                        if *limit == Limit::default() =>
                    {
                        Some(column)
                    }
                    _ => None,
                };
                (self.producing(*edge), source)
            }
            (None, _) => return Step::Unknown,
        };
        source.map_or(Step::Unknown, |source| Step::From(places, source))
    }

    fn is_built(&self, site: &JoinSite, column: ColumnId) -> bool {
        self.dag.edges[site.build.0].columns.iter().any(|built| built.id == column)
    }

    /// The scans' columns whose rows can go if `column` is dropped unless it has one of some
    /// values, none of which is NULL.
    pub fn scans(&self, places: &[Place], column: ColumnId) -> Vec<(usize, ColumnId)> {
        let mut pending: Vec<_> = places.iter().map(|&place| (place, column)).collect();
        let mut found = Vec::new();
        for _ in 0..SEARCH_STEPS {
            let Some((place, column)) = pending.pop() else { break };
            let mut follow =
                |places: &[Place], column| pending.extend(places.iter().map(|&p| (p, column)));
            match self.step(place, column) {
                Step::Scan => found.push((place.vertex, column)),
                Step::From(places, source) => follow(&places, source),
                Step::Join(site) if site.join.kind != JoinKind::ProbeMark(column) => {
                    let (built, build) = (self.is_built(&site, column), self.producing(site.build));
                    // Without its second match, a scalar subquery would no longer fail.
                    if built && site.join.kind == JoinKind::ProbeSingle {
                        continue;
                    }
                    let (own, other) =
                        if built { (&build, &site.probe) } else { (&site.probe, &build) };
                    follow(own, column);
                    // A row of the other side with another key only ever meets rows that go.
                    for (probe, build) in column_keys(site.join) {
                        match built {
                            true if build == column => follow(other, probe),
                            false if probe == column => follow(other, build),
                            _ => {}
                        }
                    }
                }
                Step::Join(_) | Step::Unknown => {}
            }
        }
        found
    }

    /// The keys of hashed edges among whose values `column` is, wherever it is not NULL.
    pub fn confining_keys(&self, places: &[Place], column: ColumnId) -> Vec<(EdgeId, usize)> {
        let (mut pending, mut found) = (vec![(places.to_vec(), column)], Vec::new());
        for _ in 0..SEARCH_STEPS {
            let Some((places, column)) = pending.pop() else { break };
            // What holds for one arm of a union need not hold for the others.
            let [place] = places[..] else { continue };
            match self.step(place, column) {
                Step::From(places, source) => pending.push((places, source)),
                Step::Join(site) if site.join.kind != JoinKind::ProbeMark(column) => {
                    let (built, build) = (self.is_built(&site, column), self.producing(site.build));
                    let only_matches = matches!(
                        site.join.kind,
                        JoinKind::Inner | JoinKind::ProbeSemi | JoinKind::BuildSemi
                    );
                    for (index, key) in
                        site.join.keys.iter().enumerate().filter(|(_, key)| !key.null_safe)
                    {
                        let (own, other) =
                            if built { (&key.build, &key.probe) } else { (&key.probe, &key.build) };
                        if own.as_column() == Some(column) && (built || only_matches) {
                            found.push((site.build, index));
                            let others = if built { &site.probe } else { &build };
                            pending.extend(
                                other
                                    .as_column()
                                    .filter(|_| only_matches)
                                    .map(|id| (others.clone(), id)),
                            );
                        }
                    }
                    pending.push((if built { build } else { site.probe }, column));
                }
                _ => {}
            }
        }
        found
    }
}

/// The keys that are a column on both sides.
fn column_keys(join: &Join) -> impl Iterator<Item = (ColumnId, ColumnId)> {
    let exact = join.keys.iter().filter(|key| equal_means_same(&key.probe.ty));
    exact.filter_map(|key| key.probe.as_column().zip(key.build.as_column()))
}
