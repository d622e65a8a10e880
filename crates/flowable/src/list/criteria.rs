//! Turns a request's filters into the conditions of a query.

use std::borrow::Cow;
use std::collections::BTreeSet;

use flowshift_engine::Name;
use flowshift_engine::state::Party;
use flowshift_engine::time::Timestamp;
use flowshift_runtime::query::{Candidacy, Column, Comparison, Condition, List, Pattern, Test, VariableScope};

use super::filters::{self, Rule, WhenEmpty};
use super::variable_filter;
use crate::error::{Result, bad_request, not_implemented};
use crate::wire::values::Converter;
use crate::wire::{Object, Params, dates};

/// Where the filters are. A posted query ignores those in its URL.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Params(&'a Params<'a>),
    Body(&'a Object<'a>),
}

#[derive(Debug, Default)]
pub struct Criteria {
    pub conditions: Vec<Condition>,
    pub include: Include,
    pub candidates: Candidates,
}

/// The variables to show with each row.
#[derive(Debug, Default)]
pub struct Include {
    pub instance: bool,
    pub task: bool,
    /// Of the instance's variables, only these.
    pub names: Option<BTreeSet<String>>,
}

/// The candidate filters, which have a meaning only together (`TaskQueryImpl`).
#[derive(Debug, Default)]
pub struct Candidates {
    user: Option<Name>,
    group: Option<Name>,
    groups: Option<Vec<Name>>,
    or_assigned: Option<Name>,
    ignore_assignee: bool,
}

impl Criteria {
    pub fn read(list: List, source: Source<'_>, converter: &Converter<'_>, now: Timestamp) -> Result<Self> {
        let mut criteria = Self::default();
        for filter in filters::of(list).filter(|filter| filter.since <= converter.dialect) {
            let name = match source {
                Source::Params(params) => filter.param.filter(|name| params.text(name).is_some()),
                Source::Body(body) => filter.field.filter(|name| body.raw(name).is_some()),
            };
            if let Some(name) = name {
                criteria.add(filter.rule, &Given { source, name, list, converter, now })?;
            }
        }
        if matches!(list, List::Variables | List::HistoricVariables) {
            criteria.refuse_contradictions()?;
        }
        criteria.candidates.validate()?;
        Ok(criteria)
    }

    /// `HistoricVariableInstanceQueryImpl`.
    fn refuse_contradictions(&self) -> Result<()> {
        let has = |wanted, is_null| {
            self.conditions.iter().any(|condition| match condition {
                Condition::Column(column, test) => *column == wanted && matches!(test, Test::Null(_)) == is_null,
                _ => false,
            })
        };
        let pair = match (has(Column::Task, false), has(Column::Local, false)) {
            (true, _) if has(Column::Task, true) => "taskId together with excludeTaskVariables",
            (true, true) => "taskId together with excludeLocalVariables",
            (false, true) if has(Column::Execution, false) => "executionId together with excludeLocalVariables",
            _ => return Ok(()),
        };
        Err(bad_request(format!("Cannot use {pair}")))
    }

    fn add(&mut self, rule: Rule, given: &Given<'_>) -> Result<()> {
        let name = || given.text().map(Name::from);
        match rule {
            Rule::Involved => self.conditions.push(Condition::Involved(name()?)),
            Rule::ActiveAt => self.conditions.push(Condition::ActiveAt([given.text()?.into_owned()].into())),
            Rule::ActiveAtAny => self.conditions.push(Condition::ActiveAt(given.texts()?)),
            Rule::Subscribed(kind) => self.conditions.push(Condition::Subscribed(kind, name()?)),
            Rule::Calls => self.conditions.push(Condition::Calls(given.text()?.into_owned())),
            Rule::CandidateUser => self.candidates.user = Some(name()?),
            Rule::CandidateGroup => self.candidates.group = Some(name()?),
            Rule::CandidateGroups => {
                self.candidates.groups = Some(given.texts()?.into_iter().map(Name::from).collect())
            }
            Rule::CandidateOrAssigned => self.candidates.or_assigned = Some(name()?),
            Rule::IgnoreAssignee => self.candidates.ignore_assignee = given.flag()? == Some(true),
            Rule::IncludeInstanceVariables => self.include.instance |= given.flag()? == Some(true),
            Rule::IncludeTaskVariables => self.include.task = given.flag()? == Some(true),
            Rule::IncludeNamedVariables if given.text().is_ok_and(|names| names.is_empty()) => {}
            Rule::IncludeNamedVariables => {
                let names = Some(given.texts()?).filter(|names| !names.is_empty());
                self.include.names = Some(names.ok_or_else(|| bad_request("variableNames are null or empty"))?);
                self.include.instance = true;
            }
            Rule::Variables(scope, refused) => {
                for filter in given.objects()? {
                    let test = variable_filter::read(given.list, &filter, scope, refused, given.converter)?;
                    // A query for variables holds one name and one value, so a later filter replaces an earlier one.
                    if scope == VariableScope::Itself {
                        self.conditions.retain(|condition| !names_a_variable(condition));
                    }
                    self.conditions.push(Condition::Variable(scope, test));
                }
            }
            Rule::Missing(what) => return Err(not_implemented(format_args!("The filter '{}'", given.name), what)),
            _ => {
                self.conditions.extend(column_test(rule, given)?.map(|(column, test)| Condition::Column(column, test)))
            }
        }
        Ok(())
    }
}

fn names_a_variable(condition: &Condition) -> bool {
    matches!(condition, Condition::Variable(..) | Condition::Column(Column::Name, Test::Compare(..)))
}

/// `None` if the value switches the filter off.
fn column_test(rule: Rule, given: &Given<'_>) -> Result<Option<(Column, Test)>> {
    let when_set = |column, test| Ok(given.flag()?.filter(|flag| *flag).map(|_| (column, test)));
    let listed = |when_empty| match given.texts()? {
        texts if !texts.is_empty() => Ok(Some(texts)),
        _ if when_empty == WhenEmpty::Ignored => Ok(None),
        _ => Err(bad_request(format!("The list '{}' is empty", given.name))),
    };
    Ok(match rule {
        Rule::Is(column) => Some((column, Test::equals(&*given.text()?))),
        Rule::IsNot(column) => Some((column, Test::OtherThan(given.text()?.into_owned()))),
        Rule::Like(column) => Some((column, Test::Like(Pattern::new(&given.text()?, false)))),
        Rule::LikeIgnoringCase(column) => Some((column, Test::Like(Pattern::new(&given.text()?, true)))),
        Rule::Number(..) if given.list == List::Definitions && given.integer()? <= Some(0) => {
            return Err(bad_request("version must be positive"));
        }
        Rule::Number(column, how) => given.integer()?.map(|number| (column, Test::Compare(how, number.into()))),
        Rule::Time(column, how) => given.time()?.map(|time| (column, Test::Compare(how, time.into()))),
        Rule::OneOf(column, when_empty) => listed(when_empty)?.map(|texts| (column, Test::OneOf(texts))),
        Rule::NoneOf(column, when_empty) => listed(when_empty)?.map(|texts| (column, Test::NoneOf(texts))),
        Rule::Flag(column) => given.flag()?.map(|flag| (column, Test::equals(flag))),
        Rule::NotFlag(column) => given.flag()?.map(|flag| (column, Test::equals(!flag))),
        Rule::Has(column) => given.flag()?.map(|flag| (column, Test::Null(!flag))),
        Rule::Unassigned => given.flag()?.map(|_| (Column::Assignee, Test::Null(true))),
        Rule::Executable => Some((Column::Due, Test::Compare(Comparison::AtMost, given.now.into()))),
        Rule::DelegationState => match &*given.text()? {
            state @ ("pending" | "resolved") => Some((Column::Delegation, Test::equals(state))),
            other => return Err(bad_request(format!("Illegal value for delegationState: {other}"))),
        },
        Rule::OnlyJobs(_)
            if ["timersOnly", "messagesOnly"].iter().all(|name| Given { name, ..*given }.is_present()) =>
        {
            return Err(bad_request("Only one of 'timersOnly' or 'messagesOnly' can be provided."));
        }
        Rule::OnlyJobs(kind) => return when_set(Column::JobType, Test::equals(kind)),
        Rule::OnlyDetails(kind) => return when_set(Column::DetailType, Test::equals(kind)),
        Rule::Only(column, value) => return when_set(column, Test::equals(value)),
        Rule::Without(Column::Tenant) => return when_set(Column::Tenant, Test::Blank),
        Rule::Without(column) => return when_set(column, Test::Null(true)),
        Rule::With(column) => return when_set(column, Test::Null(false)),
        Rule::RetriesLeft(how) => return when_set(Column::Retries, Test::Compare(how, 0.into())),
        _ => None,
    })
}

impl Candidates {
    fn validate(&self) -> Result<()> {
        let refusal = match self {
            Self { groups: Some(groups), .. } if groups.is_empty() => "Candidate group list is empty",
            Self { groups: Some(_), group: Some(_), .. } => {
                "Invalid query usage: cannot set both candidateGroupIn and candidateGroup"
            }
            Self { or_assigned: Some(_), group: Some(_), .. } => "Invalid query usage: cannot set candidateGroup",
            Self { or_assigned: Some(_), user: Some(_), .. } => {
                "Invalid query usage: cannot set both candidateGroup and candidateUser"
            }
            _ => return Ok(()),
        };
        Err(bad_request(refusal))
    }

    /// The user whose groups have to be looked up. A filter that names groups replaces the look-up.
    pub fn user_to_look_up(&self) -> Option<&Name> {
        self.user.as_ref().or(self.or_assigned.as_ref()).filter(|_| self.group.is_none() && self.groups.is_none())
    }

    pub fn condition(self, looked_up: Vec<Name>) -> Option<Condition> {
        let users = self.user.into_iter().chain(self.or_assigned.clone()).map(Party::User);
        let groups = self.group.into_iter().chain(self.groups.into_iter().flatten()).chain(looked_up).map(Party::Group);
        let parties: BTreeSet<Party> = users.chain(groups).collect();
        let candidacy = Candidacy { parties, even_if_assigned: self.ignore_assignee, or_assigned_to: self.or_assigned };
        (!candidacy.parties.is_empty()).then_some(Condition::Candidate(candidacy))
    }
}

/// The value of one filter that the request has.
#[derive(Clone, Copy)]
struct Given<'a> {
    source: Source<'a>,
    name: &'a str,
    list: List,
    converter: &'a Converter<'a>,
    now: Timestamp,
}

impl<'a> Given<'a> {
    fn is_present(&self) -> bool {
        matches!(self.source, Source::Params(params) if params.text(self.name).is_some())
    }

    fn text(&self) -> Result<Cow<'a, str>> {
        Ok(match self.source {
            Source::Params(params) => params.text(self.name).unwrap_or_default().into(),
            Source::Body(body) => body.text(self.name)?.unwrap_or_default(),
        })
    }

    fn texts(&self) -> Result<BTreeSet<String>> {
        let texts = match self.source {
            Source::Params(params) => params.texts(self.name),
            Source::Body(body) => body.texts(self.name)?,
        };
        Ok(texts.into_iter().flatten().map(Cow::into_owned).collect())
    }

    fn objects(&self) -> Result<Vec<Object<'a>>> {
        match self.source {
            Source::Params(_) => Ok(Vec::new()),
            Source::Body(body) => Ok(body.objects(self.name)?.unwrap_or_default()),
        }
    }

    fn flag(&self) -> Result<Option<bool>> {
        match self.source {
            // Spring binds this list's parameters itself.
            Source::Params(params) if self.list == List::ExternalJobs => params.switch(self.name),
            Source::Params(_) => Ok(Some(self.text()?.eq_ignore_ascii_case("true"))),
            Source::Body(body) => body.flag(self.name),
        }
    }

    fn integer(&self) -> Result<Option<i32>> {
        match self.source {
            Source::Params(params) => params.integer(self.name),
            Source::Body(body) => body.integer(self.name),
        }
    }

    fn time(&self) -> Result<Option<Timestamp>> {
        match self.source {
            Source::Params(_) => dates::parameter(&self.text()?, self.converter.dialect).map(Some),
            Source::Body(body) => body.date(self.name),
        }
    }
}
