//! Puts the same random cases to Flowable and to the engine, and shrinks those on which they differ.

use std::collections::BTreeMap;

use fastrand::Rng;
use flowshift_engine::Error;
use flowshift_engine::value::{Json, Value};
use flowshift_harness::{Version, setting};

use crate::grammar::{Grammar, Phrase};
use crate::oracle::{Oracle, Outcome};
use crate::scope::{Instance, Variables};
use crate::variables;

/// Cases that share one set of variables, and one request.
const BATCH: usize = 250;
const MOST_SHOWN: usize = 25;

pub struct Comparison {
    pub grammar: &'static Grammar,
    /// The kind of phrase to start from, and how deep it grows.
    pub start: (char, u32),
    pub quick_count: usize,
    /// The share of cases, in percent, that must give a value. It shows a generator that has gone blunt.
    pub least_values: usize,
    /// The share that the engine may refuse at run time.
    pub most_refusals: usize,
    /// `None` for a case that `check` keeps on Flowable.
    pub native: fn(&str, &mut Instance) -> Option<Result<Value, Error>>,
    pub question: fn(&str, &Oracle) -> Json,
}

#[derive(Debug, Default)]
struct Tally {
    values: usize,
    failures: usize,
    /// By cause.
    refusals: BTreeMap<String, usize>,
}

pub fn question(kind: &str, source: &str) -> Json {
    Json::from_iter([("kind", kind.into()), ("source", source.into())])
}

impl Comparison {
    pub async fn run(&self) {
        for version in Version::ALL {
            self.run_on(&Oracle::connect(version).await).await;
        }
    }

    async fn run_on(&self, oracle: &Oracle) {
        let (count, seed) = (setting("TEST_CASES", self.quick_count as u64) as usize, setting("TEST_SEED", 1));
        let mut rng = Rng::with_seed(seed);
        let (mut tally, mut differences) = (Tally::default(), BTreeMap::new());
        while tally.values + tally.failures < count && differences.len() < MOST_SHOWN {
            let variables = variables::random(&mut rng);
            let phrases = (0..BATCH).map(|_| self.grammar.generate(self.start.0, self.start.1, &mut rng)).collect();
            for (phrase, native, flowable) in self.outcomes(oracle, &variables, phrases).await {
                match native {
                    Outcome::Refused(cause) => {
                        *tally.refusals.entry(cause.0.split(" is not").next().unwrap().to_owned()).or_default() += 1;
                    }
                    _ if native != flowable && differences.len() < MOST_SHOWN => {
                        differences.extend([self.shrink(oracle, &variables, (phrase, native, flowable)).await]);
                    }
                    Outcome::Failed(_) => tally.failures += 1,
                    _ => tally.values += 1,
                }
            }
        }
        let report: String = differences.into_values().collect();
        assert!(report.is_empty(), "differences from Flowable {} with TEST_SEED={seed}:\n{report}", oracle.version);
        println!("Flowable {} agrees: {tally:#?}", oracle.version);
        assert!(tally.values * 100 >= count * self.least_values, "too few cases give a value");
        assert!(
            tally.refusals.values().sum::<usize>() * 100 <= count * self.most_refusals,
            "too many cases are refused"
        );
    }

    /// Each case with the engine's outcome and Flowable's.
    async fn outcomes(
        &self,
        oracle: &Oracle,
        variables: &Variables,
        phrases: Vec<Phrase>,
    ) -> Vec<(Phrase, Outcome, Outcome)> {
        let (mut asked, mut refused) = (Vec::new(), Vec::new());
        for phrase in phrases {
            let mut instance =
                Instance { dialect: oracle.dialect, zone: oracle.zone.clone(), variables: variables.clone() };
            let Some(result) = (self.native)(&phrase.to_string(), &mut instance) else { continue };
            match Outcome::of(result, variables, &instance.variables) {
                // Flowable might take hours over what the engine refuses as too large.
                native @ Outcome::Refused(_) => refused.push((phrase, native, Outcome::Foreign(Json::Null))),
                native => asked.push((phrase, native)),
            }
        }
        let questions = asked.iter().map(|(phrase, _)| (self.question)(&phrase.to_string(), oracle)).collect();
        let answers = oracle.ask(variables, questions).await;
        assert_eq!(answers.len(), asked.len());
        asked
            .into_iter()
            .zip(answers)
            .map(|((phrase, native), flowable)| (phrase, native, flowable))
            .chain(refused)
            .collect()
    }

    /// The shortest text found that still differs, and a report of it.
    async fn shrink(
        &self,
        oracle: &Oracle,
        variables: &Variables,
        mut case: (Phrase, Outcome, Outcome),
    ) -> (String, String) {
        loop {
            let length = |phrase: &Phrase| phrase.to_string().len();
            let shorter = case.0.simpler().into_iter().filter(|phrase| length(phrase) < length(&case.0)).collect();
            let outcomes = self.outcomes(oracle, variables, shorter).await.into_iter();
            let differing =
                outcomes.filter(|(_, native, flowable)| native != flowable && !matches!(native, Outcome::Refused(_)));
            match differing.min_by_key(|(phrase, ..)| length(phrase)) {
                Some(shortest) => case = shortest,
                None => break,
            }
        }
        let (source, native, flowable) = (case.0.to_string(), case.1, case.2);
        let words: Vec<_> = source.split(|next: char| !next.is_alphanumeric()).collect();
        let used = variables.iter().filter(|(name, _)| words.contains(&name.as_str()));
        let used: Vec<_> = used.map(|(name, value)| format!("{name} = {:.200}", format!("{value:?}"))).collect();
        let report =
            format!("{source}\n  with {}\n  engine:   {native:?}\n  Flowable: {flowable:?}\n", used.join(", "));
        (source, report)
    }
}
