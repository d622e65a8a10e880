//! A view of the XML that remembers what has been read. Whatever is left over is what the engine does not run.

use std::cell::RefCell;
use std::collections::HashSet;

use roxmltree::{Attribute, Node};

use crate::definition::Place;

pub const BPMN: &str = "http://www.omg.org/spec/BPMN/20100524/MODEL";
pub const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";

/// The namespaces of Flowable's extensions, in the order in which it tries them (`BpmnXMLUtil.getAttributeValue`).
const EXTENSIONS: [&str; 3] =
    ["http://flowable.org/bpmn", "http://activiti.org/bpmn", "http://camunda.org/schema/1.0/bpmn"];

/// The state that all tags of one file share.
pub struct Source<'x> {
    text: &'x str,
    line_breaks: Vec<usize>,
    /// The offsets of the elements and attributes that have been read.
    read: RefCell<HashSet<usize>>,
}

impl<'x> Source<'x> {
    pub fn new(text: &'x str) -> Self {
        let is_break = |&(at, _): &(usize, &str)| !text[at..].starts_with("\r\n");
        let line_breaks = text.match_indices(['\r', '\n']).filter(is_break).map(|(at, _)| at).collect();
        Self { text, line_breaks, read: RefCell::default() }
    }

    pub fn line(&self, offset: usize) -> u32 {
        self.line_breaks.partition_point(|&at| at < offset) as u32 + 1
    }
}

/// An element. Asking for an attribute or a child marks it as read.
#[derive(Clone, Copy)]
pub struct Tag<'x> {
    pub node: Node<'x, 'x>,
    source: &'x Source<'x>,
}

/// An attribute's value or an element's text, with the place to blame for it.
#[derive(Clone, Copy)]
pub struct Text<'x> {
    pub value: &'x str,
    pub place: Place<'x>,
}

impl<'x> Tag<'x> {
    pub fn new(node: Node<'x, 'x>, source: &'x Source<'x>) -> Self {
        Self { node, source }
    }

    pub fn name(self) -> &'x str {
        self.node.tag_name().name()
    }

    pub fn namespace(self) -> &'x str {
        self.node.tag_name().namespace().unwrap_or_default()
    }

    /// The name with its prefix, as the file has it.
    pub fn written_name(self) -> &'x str {
        let rest = &self.source.text[self.node.range().start + 1..];
        rest.split(|c: char| c.is_ascii_whitespace() || c == '>' || c == '/').next().unwrap_or(rest)
    }

    pub fn written_name_of(self, attribute: Attribute<'x, 'x>) -> &'x str {
        &self.source.text[attribute.range_qname()]
    }

    pub fn place(self) -> Place<'x> {
        self.place_at(self.node.range().start)
    }

    pub fn place_of(self, attribute: Attribute<'x, 'x>) -> Place<'x> {
        self.place_at(attribute.range().start)
    }

    fn place_at(self, offset: usize) -> Place<'x> {
        // Modelers give ids to event definitions and expressions too, but users know only those of the shapes.
        let is_shape = |node: &Node| {
            let name = node.tag_name().name();
            node.tag_name().namespace() == Some(BPMN)
                && !["Definition", "Characteristics", "Expression", "definitions"].iter().any(|end| name.ends_with(end))
        };
        let element = self.node.ancestors().filter(is_shape).find_map(|node| node.attribute("id"));
        Place { line: self.source.line(offset), element }
    }

    /// A standard attribute, empty or not. Flowable takes the first of this name in any namespace.
    pub fn raw_attribute(self, name: &str) -> Option<Text<'x>> {
        self.node.attributes().find(|attribute| attribute.name() == name).map(|attribute| self.take(attribute))
    }

    /// A `flowable:` attribute, empty or not.
    pub fn raw_extension(self, name: &str) -> Option<Text<'x>> {
        let found = EXTENSIONS.iter().find_map(|&namespace| self.node.attribute_node((namespace, name)))?;
        Some(self.take(found))
    }

    pub fn attribute(self, name: &str) -> Option<Text<'x>> {
        self.raw_attribute(name).filter(Text::is_present)
    }

    pub fn extension(self, name: &str) -> Option<Text<'x>> {
        self.raw_extension(name).filter(Text::is_present)
    }

    /// Whether a `flowable:` attribute is `true`, as Java reads it.
    pub fn flag(self, name: &str) -> bool {
        self.extension(name).is_some_and(|text| text.is("true"))
    }

    /// Every child element, left unread.
    pub fn elements(self) -> impl Iterator<Item = Tag<'x>> {
        self.node.children().filter(Node::is_element).map(move |node| Tag { node, ..self })
    }

    /// The children of this name: BPMN's, or Flowable's inside one of its own elements.
    pub fn children(self, name: &str) -> impl Iterator<Item = Tag<'x>> {
        let is_known = |tag: &Tag| tag.namespace() == BPMN || EXTENSIONS.contains(&tag.namespace());
        self.elements().filter(move |tag| tag.name() == name && is_known(tag)).map(Tag::mark)
    }

    /// Of repeated children, Flowable keeps the last.
    pub fn child(self, name: &str) -> Option<Tag<'x>> {
        self.children(name).last()
    }

    /// The `flowable:` elements of this name under `extensionElements`.
    pub fn extensions(self, name: &str) -> impl Iterator<Item = Tag<'x>> {
        self.children("extensionElements").flat_map(move |list| list.children(name))
    }

    /// The text inside, if there is any. A comment may cut it into pieces.
    pub fn content(self) -> Option<String> {
        let text: String = self.node.children().filter(Node::is_text).filter_map(|node| node.text()).collect();
        Some(text).filter(|text| !text.is_empty())
    }

    /// Attributes `value` to this element.
    pub fn text<'t>(self, value: &'t str) -> Text<'t>
    where
        'x: 't,
    {
        Text { value, place: self.place() }
    }

    pub fn mark(self) -> Self {
        self.source.read.borrow_mut().insert(self.node.range().start);
        self
    }

    /// Marks everything here as read, once a finding has covered the element as a whole.
    pub fn dismiss(self) {
        for node in self.node.descendants().filter(Node::is_element) {
            Tag { node, ..self }.mark().dismiss_attributes();
        }
    }

    pub fn dismiss_attributes(self) {
        self.source.read.borrow_mut().extend(self.node.attributes().map(|attribute| attribute.range().start));
    }

    pub fn is_read(self) -> bool {
        self.source.read.borrow().contains(&self.node.range().start)
    }

    pub fn unread_attributes(self) -> impl Iterator<Item = Attribute<'x, 'x>> {
        self.node.attributes().filter(move |attribute| !self.source.read.borrow().contains(&attribute.range().start))
    }

    fn take(self, attribute: Attribute<'x, 'x>) -> Text<'x> {
        self.source.read.borrow_mut().insert(attribute.range().start);
        Text { value: attribute.value(), place: self.place_of(attribute) }
    }
}

impl Text<'_> {
    /// Compares as Java's `equalsIgnoreCase`.
    pub fn is(&self, word: &str) -> bool {
        self.value.eq_ignore_ascii_case(word)
    }

    fn is_present(&self) -> bool {
        !self.value.is_empty()
    }
}

pub fn is_extension_namespace(namespace: &str) -> bool {
    EXTENSIONS.contains(&namespace)
}
