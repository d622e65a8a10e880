//! A generated model, in a form that can be taken apart when a failure is shrunk.

use std::fmt::Write;

/// The first process is the one that is started. It may call the later ones.
#[derive(Clone, Default)]
pub struct Model {
    pub processes: Vec<Node>,
}

/// A flow node or a process. Attributes, extensions and children are XML, and each can be left out alone.
#[derive(Clone, Default)]
pub struct Node {
    pub tag: &'static str,
    pub id: String,
    pub attached_to: Option<String>,
    pub attributes: Vec<String>,
    pub extensions: Vec<String>,
    pub children: Vec<String>,
    pub nodes: Vec<Node>,
    pub flows: Vec<Flow>,
}

#[derive(Clone, Default)]
pub struct Flow {
    pub id: String,
    pub from: String,
    pub to: String,
    pub is_default: bool,
    pub condition: Option<String>,
    pub attributes: Vec<String>,
    pub extensions: Vec<String>,
}

/// What events refer to, by id. Only those in use are written.
const DECLARATIONS: [(&str, &str); 11] = [
    ("m1", r#"<message id="m1" name="message1"/>"#),
    ("m2", r#"<message id="m2" name="message2"/>"#),
    ("m3", r#"<message id="m3" name="message3"/>"#),
    ("s1", r#"<signal id="s1" name="signal1"/>"#),
    ("s2", r#"<signal id="s2" name="signal2"/>"#),
    ("s3", r#"<signal id="s3" name="s3" flowable:scope="processInstance"/>"#),
    ("go", r#"<signal id="go" name="go"/>"#),
    ("e1", r#"<error id="e1" errorCode="E1"/>"#),
    ("e2", r#"<error id="e2" errorCode="E2"/>"#),
    ("x1", r#"<escalation id="x1" escalationCode="X1"/>"#),
    ("x2", r#"<escalation id="x2" escalationCode="X2"/>"#),
];

impl Model {
    pub fn xml(&self) -> String {
        let mut processes = String::new();
        self.processes.iter().for_each(|process| process.write(&mut processes, None, 1));
        let used = DECLARATIONS.iter().filter(|(id, _)| processes.contains(&format!("Ref=\"{id}\"")));
        let declarations: String = used.map(|(_, xml)| format!("  {xml}\n")).collect();
        format!(
            "<definitions xmlns=\"http://www.omg.org/spec/BPMN/20100524/MODEL\" xmlns:flowable=\"http://flowable.org/bpmn\" \
             xmlns:xsd=\"http://www.w3.org/2001/XMLSchema\" targetNamespace=\"differential\">\n\
             {declarations}{processes}</definitions>\n"
        )
    }
}

impl Node {
    pub fn new(tag: &'static str, id: String) -> Self {
        Self { tag, id, ..Self::default() }
    }

    fn write(&self, xml: &mut String, default_flow: Option<&Flow>, depth: usize) {
        let Self { tag, id, .. } = self;
        let indent = "  ".repeat(depth);
        let attached_to = self.attached_to.iter().map(|host| format!("attachedToRef=\"{host}\""));
        let default_flow = default_flow.map(|flow| format!("default=\"{}\"", flow.id));
        let attributes: Vec<_> = attached_to.chain(default_flow).chain(self.attributes.iter().cloned()).collect();
        let mut content = extension_elements(&self.extensions) + &self.children.concat();
        if !self.nodes.is_empty() {
            content.push('\n');
            for node in &self.nodes {
                let default_flow = self.flows.iter().find(|flow| flow.is_default && flow.from == node.id);
                node.write(&mut content, default_flow, depth + 1);
            }
            self.flows.iter().for_each(|flow| flow.write(&mut content, depth + 1));
            content.push_str(&indent);
        }
        write_element(xml, depth, tag, id, &attributes, &content);
    }
}

impl Flow {
    fn write(&self, xml: &mut String, depth: usize) {
        let attributes = [&[format!("sourceRef=\"{}\" targetRef=\"{}\"", self.from, self.to)], &self.attributes[..]];
        let condition = self.condition.iter().map(|text| format!("<conditionExpression>{text}</conditionExpression>"));
        let content = extension_elements(&self.extensions) + &condition.collect::<String>();
        write_element(xml, depth, "sequenceFlow", &self.id, &attributes.concat(), &content);
    }
}

fn write_element(xml: &mut String, depth: usize, tag: &str, id: &str, attributes: &[String], content: &str) {
    let attributes: String = attributes.iter().map(|attribute| format!(" {attribute}")).collect();
    let end = if content.is_empty() { "/>".to_owned() } else { format!(">{content}</{tag}>") };
    writeln!(xml, "{}<{tag} id=\"{id}\"{attributes}{end}", "  ".repeat(depth)).unwrap();
}

fn extension_elements(extensions: &[String]) -> String {
    if extensions.is_empty() {
        String::new()
    } else {
        format!("<extensionElements>{}</extensionElements>", extensions.concat())
    }
}
