//! `java.util.Collection`, `List` and `Map`.

use super::{index_up_to, int, unsupported};
use crate::expr::fault::{Fault, Result};
use crate::expr::overload::Parameter::{Collection, Int, Object};
use crate::expr::overload::{Invocation, Method, Origin, method};
use crate::value::{List, ListKind, Map, Order, Set, Value};

pub(super) const COLLECTION: &[Method<Value>] = &[
    method("size", &[], |this, _| int(items(this).len())),
    method("isEmpty", &[], |this, _| Ok(items(this).is_empty().into())),
    method("contains", &[Object], |this, call| Ok(find(items(this), &call.value(0)).is_some().into())),
    method("containsAll", &[Collection], |this, call| {
        Ok(call.collection(0)?.iter().all(|wanted| find(items(this), wanted).is_some()).into())
    }),
    method("add", &[Object], |this, call| {
        let item = call.value(0);
        edit(this, call, |items| items.push(item))
    }),
    method("addAll", &[Collection], |this, call| {
        let added = call.collection(0)?.to_vec();
        edit(this, call, |items| items.extend(added))
    }),
    method("remove", &[Object], remove_item),
    method("clear", &[], |this, call| edit(this, call, Vec::clear).map(|_| Value::Null)),
];

pub(super) const LIST: &[Method<List>] = &[
    method("get", &[Int], |this, call| {
        call.origin = Origin::Part(call.value(0));
        Ok(this[existing(this, call)?].clone())
    }),
    method("indexOf", &[Object], |this, call| int(find(this, &call.value(0)))),
    method("lastIndexOf", &[Object], |this, call| int(this.iter().rposition(|item| item.java_equals(&call.value(0))))),
    method("add", &[Int, Object], |this, call| {
        let (index, item) = (index_up_to(call.int(0)?, Some(this.len()))?, call.value(1));
        edit(&Value::List(this.clone()), call, |items| items.insert(index, item)).map(|_| Value::Null)
    }),
    method("set", &[Int, Object], |this, call| {
        let (index, item) = (existing(this, call)?, call.value(1));
        edit(&Value::List(this.clone()), call, |items| items[index] = item).map(|_| this[index].clone())
    }),
    method("remove", &[Int], |this, call| {
        let index = existing(this, call)?;
        edit(&Value::List(this.clone()), call, |items| drop(items.remove(index))).map(|_| this[index].clone())
    }),
    method("remove", &[Object], |this, call| remove_item(&Value::List(this.clone()), call)),
];

pub(super) const MAP: &[Method<Map>] = &[
    method("size", &[], |this, _| int(this.len())),
    method("isEmpty", &[], |this, _| Ok(this.is_empty().into())),
    method("containsKey", &[Object], |this, call| Ok(this.get(&call.value(0)).is_some().into())),
    method("containsValue", &[Object], |this, call| {
        Ok(this.iter().any(|(_, value)| value.java_equals(&call.value(0))).into())
    }),
    method("get", &[Object], |this, call| Ok(get(this, call).unwrap_or_default())),
    method("getOrDefault", &[Object, Object], |this, call| Ok(get(this, call).unwrap_or_else(|| call.value(1)))),
    method("keySet", &[], |this, _| {
        Ok(Set::new(Order::Fixed, this.iter().map(|(key, _)| key.clone()).collect()).into())
    }),
    method("values", &[], |this, _| {
        Ok(Value::List(List::new(ListKind::Fixed, this.iter().map(|(_, value)| value.clone()).collect())))
    }),
    method("put", &[Object, Object], |this, call| {
        let entry = (call.value(0), call.value(1));
        let previous = this.get(&entry.0).cloned();
        edit_map(this, call, |entries| entries.push(entry)).map(|_| previous.into())
    }),
    method("remove", &[Object], |this, call| {
        let removed = call.value(0);
        edit_map(this, call, |entries| entries.retain(|(key, _)| !key.java_equals(&removed)))?;
        Ok(this.get(&removed).cloned().into())
    }),
    method("replace", &[Object, Object], unsupported),
    method("clear", &[], |this, call| edit_map(this, call, Vec::clear)),
];

fn items(collection: &Value) -> &[Value] {
    collection.as_collection().unwrap_or_default()
}

fn find(items: &[Value], wanted: &Value) -> Option<usize> {
    items.iter().position(|item| item.java_equals(wanted))
}

fn existing(list: &List, call: &Invocation) -> Result<usize> {
    index_up_to(call.int(0)?, list.len().checked_sub(1))
}

fn get(map: &Map, call: &mut Invocation) -> Option<Value> {
    let value = map.get(&call.value(0))?.clone();
    call.origin = Origin::Part(call.value(0));
    Some(value)
}

fn remove_item(this: &Value, call: &mut Invocation) -> Result<Value> {
    let found = find(items(this), &call.value(0));
    edit(this, call, |items| drop(found.map(|index| items.remove(index))))
}

/// Changes a list or set, and tells whether its size changed.
fn edit(this: &Value, call: &mut Invocation, change: impl FnOnce(&mut Vec<Value>)) -> Result<Value> {
    let mut content = items(this).to_vec();
    change(&mut content);
    let changed: Value = match this {
        Value::List(list) if list.kind() == ListKind::Growable => content.into(),
        Value::Set(set) if set.order() != Order::Fixed => Set::new(set.order(), content).into(),
        _ => return Err(fixed()),
    };
    let resized = items(&changed).len() != items(this).len();
    call.changed = Some(changed);
    Ok(resized.into())
}

fn edit_map(this: &Map, call: &mut Invocation, change: impl FnOnce(&mut Vec<(Value, Value)>)) -> Result<Value> {
    if this.order() == Order::Fixed {
        return Err(fixed());
    }
    let mut entries = this.to_vec();
    change(&mut entries);
    call.changed = Some(Map::new(this.order(), entries).into());
    Ok(Value::Null)
}

fn fixed() -> Fault {
    Fault::unsupported("changing a collection of this class")
}
