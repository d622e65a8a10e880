//! The sample processes of `tests/models`, and small models written in a test.

/// Leave approval: `submit` (assignee `${employee}`), `managerApproval` (group `managers`), then `hrApproval`
/// (group `hr`) if `${days > 3}`.
pub fn leave(key: &str) -> String {
    rekey(include_str!("../../models/leave.bpmn20.xml"), "leave", key)
}

/// Expense claim: `review` (group `accounting`), then, unless `${amount < 100}`, `managerApproval` (group
/// `managers`) and `financeApproval` (group `finance`) in parallel.
pub fn expense(key: &str) -> String {
    rekey(include_str!("../../models/expense.bpmn20.xml"), "expense", key)
}

/// A model of one process with these elements, in which the `flowable:` and `xsi:` prefixes are known.
pub fn process(key: &str, elements: &str) -> String {
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:flowable="http://flowable.org/bpmn"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" targetNamespace="http://flowable.org/test">
<process id="{key}" isExecutable="true">
{elements}
</process>
</definitions>
"#
    )
}

/// Sequence flows that lead through these elements in order.
pub fn chain(ids: &[&str]) -> String {
    let flow = |pair: &[&str]| {
        format!("<sequenceFlow id=\"{0}-{1}\" sourceRef=\"{0}\" targetRef=\"{1}\"/>\n", pair[0], pair[1])
    };
    ids.windows(2).map(flow).collect()
}

fn rekey(model: &str, old: &str, new: &str) -> String {
    model.replace(&format!("=\"{old}\""), &format!("=\"{new}\""))
}
