//! Users, groups and memberships.

use serde_json::json;

use crate::pair::{Pair, Sent};
use crate::tasks::open_task;

on_both_versions!(users_and_groups);

async fn users_and_groups(pair: &mut Pair) {
    open_task(pair).await;
    let members = "identity/groups/$-a/members";
    for (method, target, body) in [
        (
            "POST",
            "identity/users",
            json!({"id": "$", "firstName": "F", "displayName": "D", "email": "e", "password": "p"}),
        ),
        ("POST", "identity/users", json!({"id": "$"})),
        ("POST", "identity/users", json!({})),
        ("PUT", "identity/users/$", json!({"firstName": null, "lastName": "L", "tenantId": "ignored"})),
        ("PUT", "identity/users/absent", json!({})),
        ("POST", "identity/groups", json!({"id": "$-a", "name": "N", "type": "T"})),
        ("POST", "identity/groups", json!({"id": "$-a"})),
        ("PUT", "identity/groups/$-a", json!({"type": null})),
        ("PUT", "identity/groups/$-a", json!({"id": "other"})),
        ("POST", members, json!({"userId": "$"})),
        ("POST", members, json!({"userId": "$"})),
        ("POST", members, json!({"userId": "absent"})),
        ("POST", members, json!({})),
        ("DELETE", &format!("{members}/$"), json!({})),
        ("DELETE", &format!("{members}/$"), json!({})),
        ("POST", members, json!({"userId": "$"})),
        ("DELETE", "identity/groups/$-a", json!({})),
        ("POST", members, json!({"userId": "$"})),
        ("DELETE", "identity/users/$", json!({})),
        ("DELETE", "identity/users/$", json!({})),
    ] {
        pair.send(Sent::new(method, target).json(body)).await;
        for target in
            ["identity/users/$", "identity/groups/$-a", "identity/groups?member=$", "runtime/tasks?candidateUser=$"]
        {
            pair.get(target).await;
        }
    }
}
