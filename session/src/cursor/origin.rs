//! Where a statement came from, which its report needs: to place a failure, and to hide secrets.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use skep_types::Error;

use crate::client::Report;
use crate::configuration::Configuration;
use crate::script::Script;
use crate::secrets::Secrets;
use crate::variables::Substituted;

pub(crate) struct Origin {
    pub script: Arc<Script>,
    /// The statement's bytes in the script.
    pub span: Range<usize>,
    pub configuration: Configuration,
    pub substituted: Arc<Substituted>,
    pub began: Instant,
}

impl Origin {
    pub fn text(&self) -> &str {
        &self.script.text[self.span.clone()]
    }

    /// It takes a while, so ask only when there is text to scrub.
    pub fn secrets(&self) -> Secrets {
        Secrets::new(&self.configuration, &self.substituted)
    }

    pub fn report(&self, error: Option<Error>, mut warnings: Vec<String>) -> Report {
        let failure = error.map(|error| {
            let (mut secrets, span) = (self.secrets(), error.span.clone().unwrap_or_default());
            secrets.note_quoted(&self.substituted.text, &span);
            let error = Error { message: secrets.scrub(&error.message), ..error };
            let (span, offset) = (self.substituted.original_span(span), self.span.start);
            self.script.failure(error, offset + span.start..offset + span.end, &secrets)
        });
        let place = (!warnings.is_empty()).then(|| {
            let secrets = self.secrets();
            warnings.iter_mut().for_each(|warning| *warning = secrets.scrub(warning));
            (self.script.name.clone(), self.script.line_at(self.span.start))
        });
        Report { warnings, place, failure, rows_written: None, elapsed: self.began.elapsed() }
    }
}
