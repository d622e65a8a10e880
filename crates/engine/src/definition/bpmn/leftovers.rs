//! The allow-list's other half: what the reader has not read blocks the process, unless it is known to be inert.

use roxmltree::Attribute;

use super::tag::{BPMN, Tag, XSI, is_extension_namespace};
use crate::definition::{Code, Findings};

/// Namespaces in which modelers keep colours, labels and their own bookkeeping.
const MODELERS: &[&str] = &[
    "http://activiti.com/modeler",
    "http://bpmn.io/schema/bpmn/biocolor/1.0",
    "http://bpmn.sourceforge.net",
    "http://camunda.org/schema/modeler/1.0",
    "http://flowable.org/design",
    "http://flowable.org/modeler",
    "http://www.omg.org/spec/BPMN/non-normative/color/1.0",
    "http://www.signavio.com",
];

/// Flowable recognises an extension by its local name alone, so these act in a modeler's namespace too.
const ACTIVE_IN_ANY_NAMESPACE: &str = "collection condition conditionExpression customResource documentation \
    element-name eventListener eventType executionListener failedJobRetryTimeCycle field formProperty historyLevel \
    httpRequestHandler httpResponseHandler humanPerformer in includeInHistory jobCategory mapException \
    multiInstanceLoopCharacteristics out potentialOwner potentialStarter script taskListener value \
    variableAggregation";

/// BPMN that only describes or draws. Flowable runs none of it.
const DESCRIPTIVE_ELEMENTS: &str = "association auditing category categoryValueRef collaboration dataInput \
    dataInputAssociation dataObjectReference dataOutput dataOutputAssociation dataState dataStore dataStoreReference \
    documentation escalation extensionElements group import incoming inputSet interface ioSpecification \
    itemDefinition laneSet monitoring outgoing outputSet property rendering resource textAnnotation";

const DESCRIPTIVE_ATTRIBUTES: &str = "completionQuantity definitionalCollaborationRef evaluatesToTypeRef \
    eventGatewayType exporter exporterVersion expressionLanguage gatewayDirection id implementation instantiate \
    isClosed isCollection isImmediate itemRef messageRef name parallelMultiple processType startQuantity \
    structureRef textFormat typeLanguage";

/// `flowable:` names that Flowable's own modelers write, and that its open-source engine never acts on over REST.
const INERT_EXTENSION_ELEMENTS: &str =
    "localization static-process-key task-candidates-type work-form-field-validation";
const INERT_EXTENSION_ATTRIBUTES: &str = "formFieldValidation isEagerExecutionFetching";

/// Reports what is unread in and below `tag`. Processes are left out: each has its own findings.
pub fn report(tag: Tag<'_>, findings: &mut Findings) {
    sweep(tag, false, findings);
}

fn sweep(tag: Tag<'_>, is_descriptive: bool, findings: &mut Findings) {
    for attribute in tag.unread_attributes().filter(|&attribute| !is_inert(attribute, is_descriptive)) {
        let message = format!("{} on {} is not supported", tag.written_name_of(attribute), tag.written_name());
        findings.add(Code::UnsupportedAttribute, tag.place_of(attribute), message);
    }
    for child in tag.elements().filter(|child| child.name() != "process" && child.name() != "BPMNDiagram") {
        if child.is_read() {
            sweep(child, is_descriptive, findings);
        } else if child.namespace() == BPMN && (is_descriptive || lists(DESCRIPTIVE_ELEMENTS, child.name())) {
            sweep(child, true, findings);
        } else if !is_decoration(child) {
            findings.add(Code::UnsupportedElement, child.place(), format!("{} is not supported", child.written_name()));
        }
    }
}

fn is_inert(attribute: Attribute<'_, '_>, on_descriptive_element: bool) -> bool {
    match attribute.namespace() {
        None => on_descriptive_element || lists(DESCRIPTIVE_ATTRIBUTES, attribute.name()),
        Some(namespace) if is_extension_namespace(namespace) => lists(INERT_EXTENSION_ATTRIBUTES, attribute.name()),
        Some(namespace) => namespace == XSI || MODELERS.contains(&namespace),
    }
}

fn is_decoration(tag: Tag<'_>) -> bool {
    if is_extension_namespace(tag.namespace()) {
        return lists(INERT_EXTENSION_ELEMENTS, tag.name());
    }
    MODELERS.contains(&tag.namespace()) && !lists(ACTIVE_IN_ANY_NAMESPACE, tag.name())
}

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}
