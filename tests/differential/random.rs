//! Walks generated models.

use std::ops::Range;

use flowshift_engine::definition::{self, NothingBound, Verdict};
use serde_json::json;

use crate::case::Case;
use crate::model::Model;
use crate::tally::Tally;
use crate::walk::Reference;
use crate::{generate, shrink};

const PROGRESS_EVERY: usize = 100;

/// `None` if `check` keeps the model on Flowable. A rejected model stays, to see that Flowable does reject it.
pub fn case_of(model: &Model, reference: &Reference) -> Option<Case> {
    let xml = model.xml().replace(generate::SITE, &reference.site.host()).into_bytes();
    let read = definition::read(&xml, reference.dialect, &NothingBound);
    let switch = || vec![json!(true), json!(false)];
    let mut variables = vec![
        ("a", switch()),
        ("b", switch()),
        ("c", switch()),
        ("n", vec![json!(0), json!(1), json!(2), json!(2), json!(3)]),
        ("who", vec![json!("cy")]),
        ("log", vec![json!("")]),
        ("list", vec![json!(["ann", "bob"]), json!(["ann", "bob", "cy"]), json!(["bob"]), json!([])]),
    ];
    if model.xml().contains("skipExpression") {
        variables.push(("_FLOWABLE_SKIP_EXPRESSION_ENABLED", vec![json!(true)]));
    }
    let variables = variables.into_iter().map(|(name, values)| (name.to_owned(), values)).collect();
    let mut case = Case { files: vec![xml], key: model.processes[0].id.clone(), variables, ..Case::default() };
    read.processes.iter().for_each(|process| case.survey(&process.definition));
    read.processes.iter().all(|process| process.verdict != Verdict::Blocked).then_some(case)
}

/// A seed whose model is blocked is made up for by later ones, so that as many models are walked as there are seeds.
pub async fn walk_seeds(reference: &Reference, seeds: Range<u64>, shrinks: bool) -> Tally {
    let mut tally = Tally::default();
    let models = (seeds.start..).map(|seed| (seed, generate::model(seed)));
    let cases = models.filter_map(|(seed, model)| Some((seed, case_of(&model, reference)?, model)));
    for (walked, (seed, case, model)) in cases.take(seeds.count()).enumerate() {
        if walked > 0 && walked % PROGRESS_EVERY == 0 {
            println!("Before seed {seed}: {tally}");
        }
        let Some(walk) = tally.judge(reference, &case, seed).await else { continue };
        let (model, walk) = if shrinks { shrink::shrink(reference, model, walk).await } else { (model, walk) };
        tally.report(&format!("seed {seed}"), &model.xml(), &walk);
    }
    tally
}
