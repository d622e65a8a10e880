//! The evidence as marks on a definition's diagram.

use flowshift_engine::definition::{Definition, Finding, FindingKind, NodeKind};
use flowshift_flowable::diagram::{Diagram, Mark, Marks};
use flowshift_runtime::{Error, Runtime};

use super::{DefinitionReport, Report};
use crate::evidence::{Evidence, Readiness};
use crate::model::Model;
use crate::text::counted;

impl Report {
    /// Gives a diagram to each deployed definition that has had traffic.
    pub async fn draw(&mut self, runtime: &Runtime) -> Result<(), Error> {
        for definition in &mut self.definitions {
            if definition.trial.is_none() && definition.evidence != Evidence::default() {
                definition.draw(runtime).await?;
            }
        }
        Ok(())
    }

    pub fn without_diagrams(mut self) -> Self {
        self.definitions.iter_mut().for_each(|definition| definition.diagram = None);
        self
    }
}

impl DefinitionReport {
    /// Draws the deployed model. A file that is no model leaves the report without a diagram.
    pub async fn draw(&mut self, runtime: &Runtime) -> Result<(), Error> {
        let Some(record) = runtime.registry().definition(&self.id).cloned() else { return Ok(()) };
        let marks = match runtime.model(&self.id).await {
            Ok(model) => self.marks(&model.definition, &runtime.findings(&model, &self.tenant, &[]).await?),
            Err(Error::Engine(_)) => Marks::default(),
            Err(error) => return Err(error),
        };
        let file = runtime.resource(&record.deployment, &record.resource).await?.unwrap_or_default();
        self.diagram = Diagram::read(&file, &self.key).ok().map(|diagram| diagram.svg(&marks));
        Ok(())
    }

    /// Draws the model that the twins ran.
    pub(super) fn drawn_from(mut self, model: &Model) -> Self {
        let file = model.trial.as_ref().map_or(&model.source.xml, |trial| &trial.xml);
        let marks = self.marks(&model.native, &model.findings);
        self.diagram = Diagram::read(file, &self.key).ok().map(|diagram| diagram.svg(&marks));
        self
    }

    fn marks(&self, model: &Definition, findings: &[Finding]) -> Marks {
        let mut marks = Marks::default();
        // Where no twin can run, "never seen" on every element would only hide the blockers.
        if !self.evidence.covered.is_empty() || !self.readiness.as_ref().is_some_and(Readiness::is_blocked) {
            let ids = model.nodes().map(|(_, node)| &node.id).chain(model.flows().map(|(_, flow)| &flow.id));
            // Coverage has the last word, since it knows what history leaves out.
            ids.for_each(|id| marks.add(id, Mark::Matched));
            self.coverage.unseen_ids().for_each(|id| marks.add(id, Mark::NeverSeen));
        }
        for divergence in &self.evidence.divergences {
            let (element, field) = (&*divergence.element, &divergence.field);
            let note = format!("{} diverged at {element} over {field}", counted(divergence.count, "flow"));
            let callee = element.split_once('/').map(|(key, _)| key);
            let calls = model.nodes().filter(|(_, node)| {
                callee.is_some() && matches!(&node.kind, NodeKind::CallActivity(it) if it.callee.as_literal() == callee)
            });
            for id in calls.map(|(_, call)| &*call.id).chain([element]) {
                marks.explain(id, Mark::Diverging, note.clone());
            }
        }
        for finding in findings.iter().filter(|finding| finding.kind != FindingKind::Warning) {
            finding.element.iter().for_each(|element| marks.explain(element, Mark::Blocked, finding.message.clone()));
        }
        marks
    }
}
