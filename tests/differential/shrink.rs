//! Makes a failing model and its steps as small as they can be while they still fail in the same way.

use crate::model::{Model, Node};
use crate::pair::End;
use crate::random::case_of;
use crate::step::Step;
use crate::walk::{Plan, Reference, Walk};

/// Each attempt is a whole walk on a real Flowable.
const MAX_ATTEMPTS: usize = 250;

pub async fn shrink(reference: &Reference, mut model: Model, mut walk: Walk) -> (Model, Walk) {
    let (mut attempts, mut position, mut since_progress) = (0, 0, 0);
    while attempts < MAX_ATTEMPTS {
        let candidates = smaller_pairs(&model, &walk.steps);
        if since_progress >= candidates.len() {
            break;
        }
        position %= candidates.len();
        let (smaller, steps) = &candidates[position];
        if let Some(case) = case_of(smaller, reference) {
            attempts += 1;
            let again = reference.walk(&case, Plan::Given(steps)).await;
            if fails_alike(&walk.end, &again.end) {
                (model, walk, since_progress) = (smaller.clone(), again, 0);
                continue;
            }
        }
        (position, since_progress) = (position + 1, since_progress + 1);
    }
    (model, walk)
}

fn fails_alike(before: &End, after: &End) -> bool {
    matches!((before, after), (End::Different { what: a, .. }, End::Different { what: b, .. }) if a == b)
}

fn smaller_pairs(model: &Model, steps: &[Step]) -> Vec<(Model, Vec<Step>)> {
    let mut models = without_each(&model.processes).skip(1).map(|processes| Model { processes }).collect::<Vec<_>>();
    for edit in [fewer_nodes, fewer_settings] {
        models.extend(with_each_edited(&model.processes, edit).map(|processes| Model { processes }));
    }
    let fewer_steps = without_each(steps).skip(1).map(|steps| (model.clone(), steps));
    fewer_steps.chain(models.into_iter().map(|model| (model, steps.to_vec()))).collect()
}

/// Every version of a scope with one node or flow less, at any depth.
fn fewer_nodes(scope: &Node) -> Vec<Node> {
    let mut versions = Vec::new();
    for node in &scope.nodes {
        let mut smaller = scope.clone();
        smaller.nodes.retain(|other| other.id != node.id);
        let next = scope.flows.iter().find(|flow| flow.from == node.id && flow.to != node.id);
        for flow in smaller.flows.iter_mut().filter(|flow| flow.to == node.id) {
            flow.to = next.map_or_else(String::new, |next| next.to.clone());
        }
        versions.push(pruned(smaller));
    }
    let is_fork = |from: &str| scope.flows.iter().filter(|flow| flow.from == from).count() > 1;
    let branches = without_each(&scope.flows).zip(&scope.flows).filter(|(_, flow)| is_fork(&flow.from));
    versions.extend(branches.map(|(flows, _)| pruned(Node { flows, ..scope.clone() })));
    versions.retain(|version| version.nodes.iter().any(|node| node.tag == "startEvent"));
    versions.extend(with_each_edited(&scope.nodes, fewer_nodes).map(|nodes| Node { nodes, ..scope.clone() }));
    versions
}

/// Every version of a node with one attribute, extension or child less, at any depth.
fn fewer_settings(node: &Node) -> Vec<Node> {
    let mut versions: Vec<_> =
        without_each(&node.attributes).map(|attributes| Node { attributes, ..node.clone() }).collect();
    versions.extend(without_each(&node.extensions).map(|extensions| Node { extensions, ..node.clone() }));
    versions.extend(without_each(&node.children).map(|children| Node { children, ..node.clone() }));
    for (index, flow) in node.flows.iter().enumerate() {
        if flow.condition.is_some() || !flow.attributes.is_empty() || !flow.extensions.is_empty() {
            let mut plain = node.clone();
            let flow = &mut plain.flows[index];
            (flow.condition, flow.attributes, flow.extensions) = Default::default();
            versions.push(plain);
        }
    }
    versions.extend(with_each_edited(&node.nodes, fewer_settings).map(|nodes| Node { nodes, ..node.clone() }));
    versions
}

/// Drops what can no longer be reached. Edits must not close a loop without a task in it: the native engine's limit
/// on steps then ends the walk before Flowable is asked.
fn pruned(mut scope: Node) -> Node {
    loop {
        let ids: Vec<String> = scope.nodes.iter().map(|node| node.id.clone()).collect();
        scope.flows.retain(|flow| ids.contains(&flow.from) && ids.contains(&flow.to));
        scope.nodes.retain(|node| match &node.attached_to {
            Some(host) => ids.contains(host),
            None => is_entry(node) || scope.flows.iter().any(|flow| flow.to == node.id),
        });
        if scope.nodes.len() == ids.len() {
            return scope;
        }
    }
}

fn is_entry(node: &Node) -> bool {
    ["startEvent", "dataObject"].contains(&node.tag) || node.id.starts_with("handler")
}

fn without_each<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    (0..items.len()).map(|index| [&items[..index], &items[index + 1..]].concat())
}

fn with_each_edited(nodes: &[Node], edit: fn(&Node) -> Vec<Node>) -> impl Iterator<Item = Vec<Node>> {
    (0..nodes.len()).flat_map(move |index| {
        edit(&nodes[index]).into_iter().map(move |edited| [&nodes[..index], &[edited], &nodes[index + 1..]].concat())
    })
}
