//! Tasks, sub-processes and call activities, with their settings.

use super::Feature::*;
use super::{Generator, MAX_DEPTH, MAX_PROCESSES, SITE};
use crate::model::Node;

const TASK_SETTINGS: &[&[&str]] = &[
    &[r#"name="Sign""#, r#"name="Round ${n}""#],
    &[r#"flowable:assignee="ann""#, r#"flowable:assignee="${who}""#],
    &[r#"flowable:owner="bob""#],
    &[r#"flowable:candidateUsers="ann, ${who}""#, r#"flowable:candidateUsers="${list}""#],
    &[r#"flowable:candidateGroups="staff,audit""#],
    &[r#"flowable:dueDate="P3D""#, r#"flowable:dueDate="2090-01-02T03:04:00Z""#],
    &[r#"flowable:priority="7""#, r#"flowable:priority="${n}""#],
    &[r#"flowable:category="kind${n}""#],
    &[r#"flowable:formKey="form${n}""#],
    &[r#"flowable:taskIdVariableName="taskId""#, r#"flowable:taskCompleterVariableName="completer""#],
];

const FORM_PROPERTIES: &[&[&str]] = &[
    &[r#"<flowable:formProperty id="a" type="boolean" required="true"/>"#, r#"<flowable:formProperty id="who"/>"#],
    &[r#"<flowable:formProperty id="next" type="long" expression="${n + 1}" writable="false"/>"#],
    &[r#"<flowable:formProperty id="note" name="Note" type="string" variable="absent" default="none"/>"#],
];

const CALL_SETTINGS: &[&[&str]] = &[
    &[r#"flowable:businessKey="child${n}""#, r#"flowable:inheritBusinessKey="true""#],
    &[r#"flowable:processInstanceName="Child ${n}""#],
    &[r#"flowable:idVariableName="childId""#],
    &[r#"flowable:useLocalScopeForOutParameters="true""#],
    &[r#"flowable:sameDeployment="true""#],
];

const MAPPINGS: &[&[&str]] = &[
    &[r#"<flowable:in source="a" target="b"/>"#, r#"<flowable:in sourceExpression="${n + 1}" target="n"/>"#],
    &[
        r#"<flowable:in source="absent" target="given"/>"#,
        r#"<flowable:in source="c" target="brief" transient="true"/>"#,
    ],
    &[r#"<flowable:out source="log" target="log"/>"#, r#"<flowable:out sourceExpression="${!a}" target="taken"/>"#],
];

/// Each as `name=value`. The texts of exceptions and the spelling of response headers are known to differ.
const HTTP_FIELDS: &[&[&str]] = &[
    &["requestHeaders=X-Order: ${n}", "requestHeaders=Content-Type: application/json"],
    &["requestBody={'who': '${who}'}"],
    &["responseVariableName=result", "resultVariablePrefix=call"],
    &["saveResponseVariableAsJson=true", "saveResponseVariableAsJson=${a}"],
    &["saveResponseParametersTransient=true"],
    &["saveRequestVariables=true"],
    &["handleStatusCodes=4XX", "handleStatusCodes=404, 500"],
    &["failStatusCodes=5XX", "failStatusCodes=404"],
];

impl Generator {
    pub fn activity(&mut self, depth: usize) -> Node {
        let kind = self
            .pick_feature(&[SubProcess, SubProcess, Call, Automatic, Automatic, External, Http])
            .filter(|_| self.chance(55));
        let mut node = match kind {
            Some(SubProcess) if depth < MAX_DEPTH => self.node("subProcess"),
            Some(Call) if self.process + 1 < MAX_PROCESSES => self.call_activity(),
            Some(Automatic) => self.automatic_task(),
            Some(Http) => self.http_task(),
            Some(External) => {
                let mut task = self.node("serviceTask");
                task.attributes.push(r#"flowable:type="external-worker" flowable:topic="work""#.into());
                task
            }
            _ if self.chance(10) => self.node("receiveTask"),
            _ => self.user_task(),
        };
        if ["userTask", "serviceTask", "scriptTask"].contains(&node.tag) && self.maybe(Skip, 30) {
            node.attributes.push(format!(r#"flowable:skipExpression="{}""#, self.condition()));
        }
        if self.maybe(MultiInstance, 35) {
            node.children.insert(0, self.multi_instance());
        }
        if node.tag == "subProcess" {
            let start = self.node("startEvent");
            self.fill_scope(&mut node, start, depth + 1);
        }
        node
    }

    fn user_task(&mut self) -> Node {
        let mut task = self.node("userTask");
        if self.has(TaskSettings) {
            task.attributes.extend(self.some_of(TASK_SETTINGS));
            task.extensions.extend(self.some_of(FORM_PROPERTIES));
        }
        for event in ["create", "assignment", "complete", "delete"] {
            task.extensions.extend(self.listener("taskListener", &task.id, event));
        }
        task
    }

    fn automatic_task(&mut self) -> Node {
        let tag = self.pick(&["serviceTask", "serviceTask", "serviceTask", "scriptTask", "manualTask", "task"]);
        let mut task = self.node(tag);
        if tag == "serviceTask" {
            let expression = match self.random.u32(..5) {
                _ if self.maybe(Failure, 40) => self.pick(&["${missing}", "${a ? missing : 1}"]).into(),
                0 => "${execution.setVariableLocal('n', 0)}".into(),
                1 => "${execution.setVariable('a', !a)}".into(),
                2 => "${n + 1}".into(),
                _ => format!("${{execution.setVariable('log', log.concat('{} '))}}", task.id),
            };
            task.attributes.push(format!(r#"flowable:expression="{expression}""#));
            task.attributes.extend(self.some_of(&[&[
                r#"flowable:resultVariable="result""#,
                r#"flowable:resultVariable="result" flowable:useLocalScopeForResultVariable="true""#,
                r#"flowable:resultVariable="result" flowable:storeResultVariableAsTransient="true""#,
                r#"flowable:triggerable="true""#,
            ]]));
            if self.maybe(Failure, 30) {
                task.extensions
                    .push("<flowable:failedJobRetryTimeCycle>R2/PT1H</flowable:failedJobRetryTimeCycle>".into());
            }
        } else if tag == "scriptTask" {
            let (format, script) = self.pick(&[
                ("juel", "${n * 2}"),
                ("javascript", "execution.setVariable('b', !b); 'done'"),
                ("javascript", "a ? who : 'nobody'"),
            ]);
            task.attributes.push(format!(r#"scriptFormat="{format}" flowable:resultVariable="result""#));
            task.children.push(format!("<script>{script}</script>"));
        }
        task
    }

    fn http_task(&mut self) -> Node {
        let mut task = self.node("serviceTask");
        task.attributes.push(r#"flowable:type="http""#.into());
        let method = format!("requestMethod={}", self.pick(&["GET", "POST", "POST", "PUT", "DELETE"]));
        let path = self.pick(&["200", "201?n=${n}", "404", "500", "${a ? 200 : 404}"]);
        for field in [method, format!("requestUrl=http://{SITE}/{path}")].into_iter().chain(self.some_of(HTTP_FIELDS)) {
            let (name, value) = field.split_once('=').unwrap();
            task.extensions.push(format!(r#"<flowable:field name="{name}" expression="{value}"/>"#));
        }
        task
    }

    fn call_activity(&mut self) -> Node {
        let callee = self.random.usize(self.process + 1..=self.processes.min(MAX_PROCESSES - 1));
        self.processes = self.processes.max(callee + 1);
        let mut call = self.node("callActivity");
        call.attributes.push(format!(r#"calledElement="process{callee}""#));
        if self.chance(90) {
            call.attributes.push(r#"flowable:inheritVariables="true""#.into());
        }
        if self.maybe(Async, 30) {
            call.attributes.push(r#"flowable:completeAsync="true""#.into());
        }
        call.attributes.extend(self.some_of(CALL_SETTINGS));
        call.extensions.extend(self.some_of(MAPPINGS));
        call
    }

    fn multi_instance(&mut self) -> String {
        let sequential = self.chance(40);
        let (attributes, cardinality) = self.pick(&[
            ("", "<loopCardinality>2</loopCardinality>"),
            (r#" flowable:elementIndexVariable="index""#, "<loopCardinality>${n}</loopCardinality>"),
            (r#" flowable:collection="${list}" flowable:elementVariable="who""#, ""),
            (r#" flowable:collection="list" flowable:elementVariable="item""#, ""),
        ]);
        let completion = self.pick(&["${nrOfCompletedInstances >= 1}", "${nrOfActiveInstances == 1}", "${b}"]);
        let completion = if self.chance(40) {
            format!("<completionCondition>{completion}</completionCondition>")
        } else {
            String::new()
        };
        let tag = "multiInstanceLoopCharacteristics";
        format!(r#"<{tag} isSequential="{sequential}"{attributes}>{cardinality}{completion}</{tag}>"#)
    }

    /// At most one of each group.
    fn some_of(&mut self, groups: &[&[&str]]) -> Vec<String> {
        let mut chosen = Vec::new();
        for group in groups {
            if self.chance(30) {
                chosen.push(self.pick(group).to_owned());
            }
        }
        chosen
    }
}
