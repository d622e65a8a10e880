//! Names that could be a bean's or a variable's.

use flowshift_engine::Dialect;
use flowshift_engine::definition::{self, Code};
use flowshift_runtime::calls::Bindings;

use crate::around;

/// The codes of the findings, and the bindings that are needed.
fn judge(element: &str, bindings: &str) -> (Vec<Code>, Vec<String>) {
    let model = definition::read(around("p", element).as_bytes(), Dialect::V7, &Bindings::parse(bindings).unwrap());
    let process = &model.processes[0];
    let needed = process.needs.bindings.iter().map(|binding| binding.name());
    (process.findings.iter().map(|finding| finding.code).collect(), needed.collect())
}

fn service(expression: &str) -> String {
    format!(r#"<serviceTask id="x" flowable:expression="{expression}" flowable:resultVariable="quote"/>"#)
}

fn script(source: &str) -> String {
    format!(r#"<scriptTask id="x" scriptFormat="js"><script>{source}</script></scriptTask>"#)
}

#[test]
fn a_doubt_is_a_warning_until_the_beans_are_listed() {
    for element in [service("${rates.euro + rates.pound}"), service("${rates.get(code)}"), script("rates.euro")] {
        assert_eq!(judge(&element, ""), (vec![Code::BeanOrVariable], vec![]), "{element}");
        assert_eq!(judge(&element, "beans = ['staff']"), (vec![], vec![]), "{element}");
    }
}

#[test]
fn what_the_model_treats_as_a_variable_is_no_doubt() {
    for element in [
        service("${quote.total + amount}"),
        service("${vars:exists(order) and order.paid}"),
        service("${execution.setVariable('order', order.parent)}"),
        script("var order = {a: 1}; order.a"),
    ] {
        assert_eq!(judge(&element, ""), (vec![], vec![]), "{element}");
    }
}

#[test]
fn every_member_of_a_known_bean_needs_a_binding() {
    let other_method = "bean.rates.lookUp.url = 'http://java.example/'";
    for (expression, bindings, needed) in [
        ("${rates.euro}", "beans = ['rates']", &["rates.getEuro"][..]),
        ("${rates.get(code)}", other_method, &["rates.get"]),
        ("${rates.euro * rates.lookUp(code)}", "", &["rates.getEuro", "rates.lookUp"]),
    ] {
        let (codes, found) = judge(&service(expression), bindings);
        assert_eq!(
            (codes, found),
            (vec![Code::UnboundJava; needed.len()], needed.iter().map(|it| it.to_string()).collect())
        );
    }
}

#[test]
fn a_bean_that_no_binding_can_stand_for_is_a_blocker() {
    for element in [service("${rates}"), service("${rates[code]}"), script("rates.euro")] {
        assert_eq!(judge(&element, "beans = ['rates']").0, [Code::UnsupportedExpression], "{element}");
    }
}
