//! Reads a table's files.
//!
//! A thread keeps to one file while there are files that nobody has begun, so that each inflates
//! its own. Then it helps with the others' files, morsel by morsel.

mod monotone;
mod predicate;
mod request;

use std::sync::Arc;

use parking_lot::Mutex;
use skep_dag::{DataFile, Scan};
use skep_formats::{FileReader, Morsel, Scanner};
use skep_types::Result;

use crate::join::KeyFilter;
use crate::pipeline::{Flow, Pipeline, Source};
use crate::step::Step;
use request::{Constants, Request};

/// A file this small is read sooner than a second thread is woken.
const BYTES_PER_THREAD: u64 = 64 << 10;

pub struct FileScan<'a> {
    step: Arc<Step>,
    request: Request<'a>,
    scanners: Vec<Box<dyn Scanner>>,
    files: Vec<ScanFile<'a>>,
    queue: Mutex<Queue>,
}

struct ScanFile<'a> {
    file: &'a DataFile,
    partition: usize,
    scanner: usize,
    cursor: Mutex<Cursor>,
}

enum Cursor {
    Unopened,
    /// The reader, and the number of its next morsel.
    Open(Box<dyn FileReader>, u32),
    Done,
}

/// A morsel and its number. The end of a file has a number too.
type Claimed = (u32, Option<Box<dyn Morsel>>);

#[derive(Default)]
struct Queue {
    begun: usize,
    unfinished: Vec<usize>,
    helpers: usize,
}

impl<'a> FileScan<'a> {
    /// `filters` has an entry for each of the scan's runtime filters.
    pub fn new(
        scan: &'a Scan,
        filters: &[Option<Arc<KeyFilter>>],
        step: Arc<Step>,
    ) -> Result<Self> {
        let request = Request::new(scan, filters, &step.runtime)?;
        let wanted = request.wanted_partitions()?;
        if wanted.len() < scan.partitions.len() {
            let all = scan.partitions.len();
            step.note(format!("{} of {all} partitions pruned while running", all - wanted.len()));
        }
        let (mut layouts, mut scanners, mut files) = (Vec::new(), Vec::new(), Vec::new());
        for index in wanted {
            let partition = &scan.partitions[index];
            if partition.files.is_empty() {
                continue;
            }
            let layout = (&partition.storage, &partition.schema, &partition.own_schema);
            let scanner =
                layouts.iter().position(|known| *known == layout).unwrap_or(layouts.len());
            if scanner == layouts.len() {
                let (read, context) =
                    (request.for_schema(&partition.schema), &step.runtime.context);
                scanners.push(skep_formats::partition_scanner(partition, read, context)?);
                layouts.push(layout);
            }
            files.extend(partition.files.iter().map(|file| ScanFile {
                file,
                partition: index,
                scanner,
                cursor: Mutex::new(Cursor::Unopened),
            }));
        }
        let scanners = Vec::from_iter(scanners.into_iter().enumerate().map(|(index, scanner)| {
            let own = files.iter().filter(|file| file.scanner == index);
            skep_formats::open_ahead(scanner, own.map(|file| file.file))
        }));
        Ok(Self { step, request, scanners, files, queue: Mutex::default() })
    }

    fn pick_file(&self) -> Option<usize> {
        let mut queue = self.queue.lock();
        if queue.begun < self.files.len() {
            let file = queue.begun;
            queue.begun += 1;
            queue.unfinished.push(file);
            return Some(file);
        }
        queue.helpers += 1;
        queue.helpers.checked_rem(queue.unfinished.len()).map(|turn| queue.unfinished[turn])
    }

    /// The file's next morsel, until some thread has got its end.
    fn claim(&self, index: usize) -> Result<Option<Claimed>> {
        let file = &self.files[index];
        let mut cursor = file.cursor.lock();
        self.step.runtime.check()?;
        if let Cursor::Unopened = *cursor {
            *cursor = Cursor::Open(self.scanners[file.scanner].open(file.file)?, 0);
        }
        let Cursor::Open(reader, next) = &mut *cursor else { return Ok(None) };
        let (number, morsel) = (*next, reader.next_morsel());
        *next += 1;
        if !matches!(morsel, Ok(Some(_))) {
            *cursor = Cursor::Done;
            self.queue.lock().unfinished.retain(|file| *file != index);
        }
        Ok(Some((number, morsel?)))
    }
}

impl Source for FileScan<'_> {
    fn units(&self) -> usize {
        self.files.len()
    }

    fn parallelism(&self) -> usize {
        let bytes: u64 = self.files.iter().map(|file| file.file.bytes).sum();
        (self.files.len() / 2).max((bytes / BYTES_PER_THREAD) as usize)
    }

    fn work(&self, pipeline: &mut Pipeline) -> Flow {
        while let Some(index) = self.pick_file() {
            let mut constants = Constants::new(self.files[index].partition, self.files[index].file);
            while let Some((number, morsel)) = self.claim(index)? {
                pipeline.begin_morsel(index, number)?;
                let last = morsel.is_none();
                if let Some(mut morsel) = morsel {
                    while let Some(batch) = morsel.next_encoded()? {
                        pipeline.push(self.request.complete(batch, &mut constants)?)?;
                    }
                }
                pipeline.end_morsel(last)?;
            }
        }
        Ok(())
    }

    fn finish(&self) {
        for note in self.scanners.iter().flat_map(|scanner| scanner.finish()) {
            self.step.note(note);
        }
    }
}
