//! What `check` learns from the text of an expression or a script.

use flowshift_engine::expr::{Expression, Inspection};
use flowshift_engine::script;

/// `tests/check` covers the names.
fn inspect(source: &str) -> Inspection {
    Inspection { names: Vec::new(), ..Expression::parse(source).unwrap().inspect(false) }
}

#[test]
fn syntax_errors_have_a_position() {
    for (source, message) in [
        ("${a +}", "a value is expected at character 6"),
        ("审批 ${a = 1}", "unexpected character '=' at character 8"),
        ("${a", "'}' is expected at character 4"),
        ("${'a}", "a string that does not end at character 3"),
        ("${a} #{b}", "${…} and #{…} are mixed at character 6"),
    ] {
        let error = Expression::parse(source).unwrap_err();
        assert_eq!((error.to_string().as_str(), error.is_beyond_engine), (message, false));
    }
}

#[test]
fn beans_are_told_from_variables() {
    for (source, bean, method) in [
        ("${payments.charge(amount)}", "payments", "charge"),
        ("${a && rules.get(execution).k}", "rules", "get"),
        ("${userService.get(id)}", "userService", "get"),
        ("${limitsBean.threshold > 1}", "limitsBean", "getThreshold"),
        ("${text.matches('a+')}", "text", "matches"),
    ] {
        assert_eq!(inspect(source), Inspection { beans: vec![(bean.into(), method.into())], ..Inspection::default() });
    }
    for source in ["${users.get(0).name.toLowerCase()}", "${vars:get(aService)}", "${task.title}", "${execution.id}"] {
        assert_eq!(inspect(source), Inspection::default(), "{source}");
    }
}

#[test]
fn what_is_not_implemented_is_named() {
    for (source, what) in [
        ("${order.lines.stream()}", "the method stream"),
        ("${no ? custom:f(1) : 2}", "the function custom:f"),
        ("${vars:eq(a)}", "the function vars:eq"),
        ("${execution.currentFlowElement.name}", "execution.currentFlowElement"),
        ("${execution.getVariable('a', false)}", "execution.getVariable"),
        ("${execution.setVariable('a', execution)}", "the execution or the task as a value"),
        ("${a.class}", "the property class"),
        ("${a[b]()}", "a computed method name"),
        ("${a.split('\\\\s+')}", "split with a regular expression"),
    ] {
        assert_eq!(inspect(source).unsupported, [what], "{source}");
    }
    assert_eq!(Expression::parse("${task.title}").unwrap().inspect(true).unsupported, ["task.title"]);
}

#[test]
fn only_fractions_that_no_double_holds_are_noted() {
    let noted = inspect("${amount == 100.10 || -0.1 > rate || amount < 2.5 || amount > 100}").fraction_comparisons;
    assert_eq!(noted, [("amount".into(), "100.1".into()), ("rate".into(), "0.1".into())]);
}

#[test]
fn scripts_that_reach_for_java_a_clock_or_chance_are_refused() {
    for (source, what) in [
        ("var a = 1;\nvar list = new java.util.ArrayList();", "`new` on line 2"),
        ("Java.type('java.io.File')", "`Java`"),
        ("java.lang.System.currentTimeMillis()", "`java`"),
        ("runtimeService.deleteProcessInstance(id, 'x')", "`runtimeService`"),
        ("orders.cancel(id)", "the method cancel"),
        ("execution.getParent()", "execution.getParent"),
        ("var e = execution", "`execution`"),
        ("Date.now()", "`Date`"),
        ("Math.random()", "the function Math.random"),
        ("eval('1')", "the function eval"),
        ("load('a.js')", "the function load"),
        ("this.a", "`this`"),
        ("'a'.constructor", "the property constructor"),
        ("function f() {}", "`function`"),
        ("try { a } catch (e) {}", "`try`"),
        ("let a = 1", "`let`"),
        ("for (var k in a) {}", "`in`"),
        ("a.b = 1", "`=`"),
        ("/a/.test(b)", "`/`"),
    ] {
        let reason = script::check(source).expect_err(source).to_string();
        assert!(reason.contains(what), "{source}: {reason}");
    }
}
