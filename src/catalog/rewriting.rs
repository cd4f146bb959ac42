//! Works out what a table's changes become: `dsi_command_convert` comes first, then a function
//! string, then autocorrection.

use std::sync::Arc;

use super::parameters::DSI_COMMAND_CONVERT;
use super::{Catalog, Contents, Definition, Feed, function_for};
use crate::change::Operation;
use crate::error::Result;

/// What one kind of change to one table becomes.
#[derive(Clone, Debug, PartialEq)]
pub enum Rewriting {
    None,
    LeftOut,
    /// A delete that need find no row, and then an insert if the change leaves one.
    Corrected,
    Template(String),
}

/// What decides the rewriting of a table's changes.
#[derive(Clone, Copy)]
struct Flow<'a> {
    definition: u64,
    replicate: u64,
    target: &'a str,
}

impl<'a> Flow<'a> {
    fn of(feed: &'a Feed) -> Self {
        Flow {
            definition: feed.definition,
            replicate: feed.replicate,
            target: &feed.target,
        }
    }
}

impl Contents {
    /// The table's own string at that replicate, else that of the nearest class that has one.
    fn template(&self, flow: Flow<'_>, operation: Operation) -> Option<&String> {
        let treatment = self.treatment(flow.replicate);
        let of_table = treatment.strings.get(&flow.target.to_ascii_lowercase());
        let of_classes = self
            .lineage(&treatment.function_class)
            .filter_map(|class| class.strings.get(&flow.definition));
        let mut candidates = of_table.into_iter().chain(of_classes);
        candidates
            .find_map(|strings| strings.0.get(function_for(operation)))?
            .as_ref()
    }

    /// Whether any template sends SQL to this replicate.
    pub fn sends_templates(&self, replicate: u64) -> bool {
        self.feeds_to(replicate).any(|feed| {
            let mut templates = Operation::ALL
                .into_iter()
                .filter_map(|it| self.template(Flow::of(feed), it));
            templates.any(|template| !template.trim().is_empty())
        })
    }
}

impl Catalog {
    pub fn rewriting(
        &self,
        contents: &Contents,
        feed: &Feed,
        operation: Operation,
    ) -> Result<Rewriting> {
        self.rewriting_of(contents, Flow::of(feed), operation)
    }

    /// False if no change to this replicate is rewritten.
    pub fn may_rewrite(&self, contents: &Contents, replicate: u64) -> Result<bool> {
        let treatment = contents.treatment(replicate);
        Ok(&*self.value(&DSI_COMMAND_CONVERT, replicate)? != "none"
            || !treatment.autocorrected.is_empty()
            || !treatment.conversions.is_empty()
            || !treatment.strings.is_empty()
            || contents.lineage(&treatment.function_class).next().is_some())
    }

    /// Whether the feed's table is meant to differ from the primary's.
    pub fn is_rewritten(&self, feed: &Feed) -> Result<bool> {
        let contents = self.contents();
        for operation in Operation::ALL {
            if let Rewriting::LeftOut | Rewriting::Template(_) =
                self.rewriting(&contents, feed, operation)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the key and the changed columns may be too little for what is made of a change.
    pub fn needs_whole_rows(&self, contents: &Contents, feed: &Feed) -> Result<bool> {
        self.takes_whole_rows(contents, Flow::of(feed))
    }

    /// The same for all of a definition's tables, which need have no feed yet.
    pub fn applies_whole_rows(&self, definition: &Definition, replicate: u64) -> Result<bool> {
        let contents = self.contents();
        let ends = definition
            .table_scope()
            .zip(contents.connections.get(&replicate));
        let target = ends.map(|(scope, replicate)| scope.target_at(replicate));
        let flow = Flow {
            definition: definition.id,
            replicate,
            target: target.as_deref().unwrap_or_default(),
        };
        self.takes_whole_rows(&contents, flow)
    }

    fn takes_whole_rows(&self, contents: &Contents, flow: Flow<'_>) -> Result<bool> {
        let update = self.rewriting_of(contents, flow, Operation::Update)?;
        let delete = self.rewriting_of(contents, flow, Operation::Delete)?;
        Ok(
            matches!(update, Rewriting::Corrected | Rewriting::Template(_))
                || matches!(delete, Rewriting::Template(_)),
        )
    }

    fn rewriting_of(
        &self,
        contents: &Contents,
        flow: Flow<'_>,
        operation: Operation,
    ) -> Result<Rewriting> {
        let treatment = contents.treatment(flow.replicate);
        let conversions = match treatment.conversions.get(&flow.target.to_ascii_lowercase()) {
            Some(own) => Arc::from(own.as_str()),
            None => self.value(&DSI_COMMAND_CONVERT, flow.replicate)?,
        };
        let converts_to = |outcome: &str| {
            let wanted = format!("{}2{outcome}", &operation.name()[..1]);
            conversions.split(',').any(|it| it.trim() == wanted)
        };
        let is_autocorrected = treatment.autocorrected.contains(&flow.definition);

        Ok(match contents.template(flow, operation) {
            _ if converts_to("none") => Rewriting::LeftOut,
            Some(template) if template.trim().is_empty() => Rewriting::LeftOut,
            Some(template) => Rewriting::Template(template.clone()),
            None if operation == Operation::Truncate => Rewriting::None,
            None if is_autocorrected || converts_to("di") => Rewriting::Corrected,
            None => Rewriting::None,
        })
    }
}
