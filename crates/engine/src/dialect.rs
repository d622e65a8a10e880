//! Everything that differs between Flowable's versions, in one table.

use serde::{Deserialize, Serialize};

/// The nearest major version of Flowable. Code asks a named question below instead of comparing versions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Dialect {
    V6,
    #[default]
    V7,
    V8,
}

impl Dialect {
    /// The dialect nearest to a version such as `7.2.0`.
    pub fn nearest(version: &str) -> Option<Self> {
        Some(match version.split('.').next()?.parse::<u32>().ok()? {
            ..=6 => Self::V6,
            7 => Self::V7,
            8.. => Self::V8,
        })
    }

    /// Date parameters may leave out the time, the seconds or the offset, and a bad one is a server error.
    pub fn reads_iso_date_parameters(self) -> bool {
        self >= Self::V7
    }

    /// Times in REST answers carry the JVM's offset instead of being in UTC.
    pub fn prints_times_in_the_jvm_zone(self) -> bool {
        self < Self::V7
    }

    /// Times and `date` variables are printed as `Instant.toString` prints them.
    pub fn prints_shortest_instants(self) -> bool {
        self >= Self::V8
    }

    /// In start, completion, signal and query bodies, a JSON fraction arrives as a `BigDecimal`.
    pub fn binds_fractions_as_decimals(self) -> bool {
        self < Self::V7
    }

    /// An unknown path is Spring Boot's own 404, and a slash at the end of a path is ignored.
    pub fn has_spring_5_routing(self) -> bool {
        self < Self::V7
    }

    /// A start that has `startFormVariables` ignores its other variables.
    pub fn start_form_variables_replace_others(self) -> bool {
        self < Self::V7
    }

    /// A write of variables answers with what was sent, not with what is stored.
    pub fn echoes_written_variables(self) -> bool {
        self < Self::V7
    }

    /// A timer job has the action `reschedule`.
    pub fn reschedules_timers(self) -> bool {
        self >= Self::V7
    }

    /// A posted query for variables takes its paging from the URL alone.
    pub fn pages_variable_queries_by_url(self) -> bool {
        self < Self::V7
    }

    /// A job's `createTime` is printed by Jackson's default, in UTC with `+00:00`.
    pub fn prints_job_creation_by_default(self) -> bool {
        self < Self::V7
    }

    /// Downloads carry the content type of what they hold, not one for all bytes and one for all text.
    pub fn types_downloads(self) -> bool {
        self >= Self::V7
    }

    /// `id` is the first field of a deployment's resource, and not the last.
    pub fn puts_resource_ids_first(self) -> bool {
        self < Self::V7
    }

    /// The list of process instances can be sorted by business key.
    pub fn sorts_instances_by_business_key(self) -> bool {
        self >= Self::V7
    }

    /// Timers and due dates are read by Joda-Time, whose grammar differs from that of `java.time`.
    pub fn reads_dates_with_joda(self) -> bool {
        self < Self::V7
    }

    /// A due date may be an instant, and a due date or a timer a local date or time.
    pub fn schedules_java_time(self) -> bool {
        self >= Self::V7
    }

    /// HTTP tasks go through Apache HttpClient 5 instead of 4.
    pub fn uses_http_client_5(self) -> bool {
        self >= Self::V7
    }

    /// `saveRequestVariables` also stores `RequestSecureHeaders`.
    pub fn saves_secure_headers(self) -> bool {
        self >= Self::V7
    }

    /// Expressions know the name `currentTenantId`.
    pub fn has_current_tenant(self) -> bool {
        self >= Self::V7
    }

    /// `node.get(0)` in an expression means an index. Before, the literal's type matched neither overload.
    pub fn indexes_json_by_long(self) -> bool {
        self >= Self::V7
    }

    /// History shows an element's name with its `${…}` evaluated.
    pub fn evaluates_activity_names(self) -> bool {
        self >= Self::V7
    }

    /// A multi-instance activity's own start and end listeners run on its root, and so see its counters.
    pub fn listens_on_multi_instance_root(self) -> bool {
        self >= Self::V7
    }

    /// Start listeners run when a boundary event, or the start event of an event sub-process, fires.
    pub fn starts_listeners_of_fired_events(self) -> bool {
        self >= Self::V7
    }

    /// The condition of a boundary or start event must give a Boolean. Before, anything else was false.
    pub fn checks_event_conditions(self) -> bool {
        self >= Self::V7
    }

    /// An external worker task can map the variables that its worker gets and returns.
    pub fn maps_worker_variables(self) -> bool {
        self >= Self::V7
    }

    /// The later timers of a cycle name their element, with its id for a name. Before, they named none.
    pub fn names_repeated_timers(self) -> bool {
        self >= Self::V7
    }

    /// An assignee set by updating a task becomes a participant of its instance.
    pub fn involves_updated_assignee(self) -> bool {
        self >= Self::V8
    }

    /// A flow condition with a `language` runs as a script, not as an expression.
    pub fn runs_condition_scripts(self) -> bool {
        self >= Self::V7
    }

    /// `flowable:element-name` overrides an element's `name`.
    pub fn reads_element_names(self) -> bool {
        self >= Self::V7
    }

    /// A user task honours `flowable:taskCompleterVariableName`.
    pub fn records_task_completer(self) -> bool {
        self >= Self::V7
    }

    /// A receive task honours `flowable:skipExpression`.
    pub fn skips_receive_tasks(self) -> bool {
        self >= Self::V7
    }

    /// Migration keeps a token's local variables and unchanged boundary events, and the job of an asynchronous task.
    pub fn migrates_gently(self) -> bool {
        self >= Self::V7
    }

    /// A migration document may give a key without a version.
    pub fn migrates_to_latest_version(self) -> bool {
        self >= Self::V7
    }

    /// Migrating an instance that does not exist is a 404, and not a server error.
    pub fn finds_instance_before_migrating(self) -> bool {
        self >= Self::V7
    }

    /// A 406 names the type that could have been had.
    pub fn names_acceptable_types(self) -> bool {
        self >= Self::V7
    }

    /// `mule` is a type of service task.
    pub fn has_mule_tasks(self) -> bool {
        self == Self::V6
    }

    /// `bigDecimal`, `bigInteger` and `uuid` are REST variable types.
    pub fn has_big_number_types(self) -> bool {
        self >= Self::V7
    }
}

/// How much of the past Flowable keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum HistoryLevel {
    None,
    Instance,
    Task,
    Activity,
    #[default]
    Audit,
    Full,
}
