//! Call activities (`CallActivityXMLConverter`).

use super::process::Reader;
use super::tag::Tag;
use crate::definition::{CallActivity, Code, Mapping, MappingSource, NodeKind};

impl<'x> Reader<'x, '_> {
    pub fn call_activity(&mut self, tag: Tag<'x>) -> Option<NodeKind> {
        let Some(callee) = tag.attribute("calledElement") else {
            return self.refuse(Code::UnsupportedValue, tag, "a call activity needs a calledElement");
        };
        if let Some(kind) = tag.extension("calledElementType").filter(|kind| kind.value != "key") {
            self.report(
                Code::UnsupportedValue,
                kind.place,
                format!("calling a process by {} is not supported", kind.value),
            );
        }
        let binding = tag.extension("calledElementBinding").is_some_and(|text| text.is("deployment"));
        let mut call = CallActivity {
            callee: self.expression(callee),
            same_deployment: tag.extension("sameDeployment").map_or(binding, |text| text.is("true")),
            fallback_to_default_tenant: tag.flag("fallbackToDefaultTenant"),
            business_key: self.setting(tag, "businessKey"),
            inherit_business_key: tag.flag("inheritBusinessKey"),
            inherit_variables: tag.flag("inheritVariables"),
            instance_name: self.setting(tag, "processInstanceName"),
            id_variable: self.setting(tag, "idVariableName"),
            inputs: Vec::new(),
            outputs: tag.extensions("out").filter_map(|output| self.mapping(output)).collect(),
            local_outputs: tag.flag("useLocalScopeForOutParameters"),
            complete_async: tag.flag("completeAsync"),
        };
        for input in tag.extensions("in") {
            if let Some(mapping) = self.mapping(input) {
                call.inputs.push(mapping);
                continue;
            }
            call.inherit_variables |= input.attribute("variables").is_some_and(|text| text.is("all"));
            if let Some(key) = input.attribute("businessKey") {
                call.business_key = Some(self.expression(key));
            }
        }
        Some(NodeKind::CallActivity(Box::new(call)))
    }

    /// `None` for a mapping that lacks a source or a target, which Flowable passes over.
    pub fn mapping(&mut self, tag: Tag<'x>) -> Option<Mapping> {
        let [variable, expression, target] = ["source", "sourceExpression", "target"].map(|name| tag.attribute(name));
        let transient = tag.attribute("transient").is_some_and(|text| text.is("true"));
        let target = target?;
        let source = match expression {
            Some(text) => MappingSource::Expression(self.expression(text)),
            None => MappingSource::Variable(variable?.value.into()),
        };
        Some(Mapping { source, target: self.variable(target), transient })
    }
}
