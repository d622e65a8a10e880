//! The promises of the `Store` interface.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::TreeId;
use flowshift_runtime::store::{Commit, Field, FrozenCopy, Place, Range, Shard, Shelf, Space, Store, Sweep, Transfer};
use futures_util::future::join_all;

crate::on_both_stores!(
    a_commit_is_written_whole_or_not_at_all,
    a_resent_commit_changes_nothing,
    one_of_many_rivals_wins,
    transfers_are_written_together_or_not_at_all,
    a_commit_may_be_larger_than_a_lua_call,
    sweeps_clear_rows_or_everything,
    ranges_agree_with_a_sorted_set,
    the_log_takes_one_entry_at_each_position,
    named_hashes_keep_any_bytes,
    a_claim_goes_to_one_caller,
);

pub fn place() -> Place {
    Place { shard: Shard { tenant: "a:{b}".into(), partition: 0 }, space: Space::Live, tree: TreeId::new(1, 0, 0) }
}

/// Sets the row `a` and one index member to `mark`.
pub fn commit(expected_revision: u64, mark: &str) -> Commit {
    Commit {
        place: place(),
        expected_revision,
        era: None,
        entry: mark.into(),
        sweep: Sweep::Nothing,
        put: vec![field("a", mark)],
        delete: Vec::new(),
        unindex: Vec::new(),
        index: vec![(Shelf::Open, mark.into())],
        published: None,
    }
}

fn field(name: &str, value: &str) -> Field {
    (name.into(), value.into())
}

fn range(from: Bound<Vec<u8>>, to: Bound<Vec<u8>>) -> [Range; 1] {
    [Range { shard: place().shard, shelf: Shelf::Open, from, to }]
}

async fn index(store: &dyn Store) -> Vec<String> {
    let members = store.members(&range(Bound::Unbounded, Bound::Unbounded), false, 100_000).await.unwrap();
    members.concat().into_iter().map(|member| String::from_utf8(member).unwrap()).collect()
}

async fn a_commit_is_written_whole_or_not_at_all(store: Arc<dyn Store>) {
    assert!(store.commit(&commit(0, "first")).await.unwrap());
    assert!(!store.commit(&commit(0, "late")).await.unwrap());
    assert!(!store.commit(&commit(2, "early")).await.unwrap());
    assert_eq!(store.revision(&place()).await.unwrap(), 1);
    assert_eq!(store.rows(&place()).await.unwrap(), [field("a", "first")]);
    assert_eq!(index(&*store).await, ["first"]);

    let (put, delete, unindex) = (vec![field("b", "")], vec!["a".into()], vec![(Shelf::Open, "first".into())]);
    assert!(store.commit(&Commit { put, delete, unindex, ..commit(1, "second") }).await.unwrap());
    assert_eq!(store.rows(&place()).await.unwrap(), [field("b", "")]);
    assert_eq!(index(&*store).await, ["second"]);
    assert_eq!(store.journal(&place(), 1).await.unwrap(), [b"first"]);
    assert_eq!(store.rows(&Place { space: Space::Frozen, ..place() }).await.unwrap(), []);
}

async fn transfers_are_written_together_or_not_at_all(store: Arc<dyn Store>) {
    let other = Place { tree: TreeId::new(2, 0, 0), ..place() };
    let both = |revision, mark: &str, frozen: FrozenCopy| {
        [commit(revision, mark), Commit { place: other.clone(), ..commit(1, &mark.to_uppercase()) }]
            .map(|commit| Transfer { commit, frozen: frozen.clone() })
    };
    let first = both(0, "first", FrozenCopy::Put("copy".into()));
    assert!(!store.commit_all(&first).await.unwrap());
    assert_eq!((store.revision(&place()).await.unwrap(), store.frozen(&place()).await.unwrap()), (0, None));

    assert!(store.commit(&Commit { place: other.clone(), ..commit(0, "hold") }).await.unwrap());
    for _sent_twice in 0..2 {
        assert!(store.commit_all(&first).await.unwrap());
    }
    assert!(!store.commit_all(&both(1, "late", FrozenCopy::Remove)).await.unwrap());
    assert_eq!(store.journal(&other, 9).await.unwrap(), [&b"hold"[..], b"FIRST"]);
    assert_eq!(store.rows(&place()).await.unwrap(), [field("a", "first")]);
    assert_eq!(index(&*store).await, ["FIRST", "first", "hold"]);

    assert!(store.commit_all(&both(1, "second", FrozenCopy::Remove)[..1]).await.unwrap());
    assert_eq!(
        [store.frozen(&place()).await.unwrap(), store.frozen(&other).await.unwrap()],
        [None, Some("copy".into())]
    );
}

async fn a_resent_commit_changes_nothing(store: Arc<dyn Store>) {
    for (revision, mark) in [(0, "first"), (0, "first"), (1, "second"), (0, "first")] {
        assert!(store.commit(&commit(revision, mark)).await.unwrap(), "{mark}");
    }
    assert_eq!(store.revision(&place()).await.unwrap(), 2);
    assert_eq!(store.rows(&place()).await.unwrap(), [field("a", "second")]);
}

async fn one_of_many_rivals_wins(store: Arc<dyn Store>) {
    let rivals: Vec<_> = (0..50).map(|rival| commit(0, &rival.to_string())).collect();
    let answers = join_all(rivals.iter().map(|rival| store.commit(rival))).await;
    let winners: Vec<_> = (0..50).filter(|rival| answers[*rival] == Ok(true)).map(|rival| rival.to_string()).collect();
    assert_eq!(winners.len(), 1);
    assert_eq!(index(&*store).await, winners);
}

async fn a_commit_may_be_larger_than_a_lua_call(store: Arc<dyn Store>) {
    let names = || (0..20_000).map(|number| number.to_string());
    let members: Vec<_> = names().map(|name| (Shelf::Open, name.into())).collect();
    let put = names().map(|name| field(&name, "value")).collect();
    assert!(store.commit(&Commit { put, index: members.clone(), ..commit(0, "all") }).await.unwrap());
    assert_eq!((store.rows(&place()).await.unwrap().len(), index(&*store).await.len()), (20_000, 20_000));

    let delete = names().map(String::into_bytes).collect();
    assert!(store.commit(&Commit { delete, unindex: members, ..commit(1, "none") }).await.unwrap());
    assert_eq!(store.rows(&place()).await.unwrap(), [field("a", "none")]);
    assert_eq!(index(&*store).await, ["none"]);
}

async fn sweeps_clear_rows_or_everything(store: Arc<dyn Store>) {
    store.commit(&Commit { put: vec![field("old", "")], ..commit(0, "first") }).await.unwrap();
    store.commit(&Commit { sweep: Sweep::Rows, ..commit(1, "second") }).await.unwrap();
    assert_eq!(store.rows(&place()).await.unwrap(), [field("a", "second")]);
    store
        .commit(&Commit { sweep: Sweep::Everything, entry: Vec::new(), put: Vec::new(), ..commit(2, "third") })
        .await
        .unwrap();
    assert_eq!((store.revision(&place()).await.unwrap(), store.rows(&place()).await.unwrap()), (0, Vec::new()));
}

async fn ranges_agree_with_a_sorted_set(store: Arc<dyn Store>) {
    let mut rng = fastrand::Rng::with_seed(1);
    let member = |rng: &mut fastrand::Rng| -> Vec<u8> {
        (0..rng.usize(1..4)).map(|_| [0, b'(', 0x80, 0xff][rng.usize(..4)]).collect()
    };
    let all: BTreeSet<Vec<u8>> = (0..60).map(|_| member(&mut rng)).collect();
    let members = all.iter().map(|member| (Shelf::Open, member.clone())).collect();
    store.commit(&Commit { index: members, ..commit(0, "") }).await.unwrap();

    for _ in 0..300 {
        let [from, to] = [(); 2].map(|()| match rng.u8(..5) {
            0 => Bound::Unbounded,
            1 | 2 => Bound::Included(member(&mut rng)),
            _ => Bound::Excluded(member(&mut rng)),
        });
        let bounds = (from.clone(), to.clone());
        let mut expected: Vec<_> =
            all.iter().filter(|member| std::ops::RangeBounds::contains(&bounds, *member)).cloned().collect();
        let ranges = range(from, to);
        assert_eq!(store.count(&ranges).await.unwrap(), expected.len() as u64, "{ranges:?}");
        let (descending, limit) = (rng.bool(), rng.usize(1..20));
        if descending {
            expected.reverse();
        }
        expected.truncate(limit);
        assert_eq!(store.members(&ranges, descending, limit).await.unwrap(), [expected], "{ranges:?}");
    }
}

async fn the_log_takes_one_entry_at_each_position(store: Arc<dyn Store>) {
    for (length, entry, taken) in [(0, "a", true), (0, "b", false), (1, "c", true), (0, "a", true), (5, "d", false)] {
        assert_eq!(store.append(length, entry.as_bytes()).await.unwrap(), taken, "{entry}");
    }
    assert_eq!(store.log(1).await.unwrap(), (2, vec![b"c".to_vec()]));
    assert_eq!(store.log(2).await.unwrap(), (2, Vec::new()));
}

async fn named_hashes_keep_any_bytes(store: Arc<dyn Store>) {
    let (name, value) = (vec![0, 0xff], vec![0xff, b'\r', b'\n', 0]);
    store.put("notes", &[(name.clone(), value.clone()), field("b", "")]).await.unwrap();
    assert_eq!(store.get("notes", std::slice::from_ref(&name)).await.unwrap(), [Some(value)]);
    assert_eq!(store.get("other", std::slice::from_ref(&name)).await.unwrap(), [None]);
    store.remove("notes", &[name]).await.unwrap();
    assert_eq!(store.get_all("notes").await.unwrap(), [field("b", "")]);
}

async fn a_claim_goes_to_one_caller(store: Arc<dyn Store>) {
    let (hour, instant) = (Duration::from_secs(3600), Duration::from_millis(1));
    assert!(store.claim("held", hour).await.unwrap());
    assert!(!store.claim("held", hour).await.unwrap());
    assert!(store.claim("brief", instant).await.unwrap());
    tokio::time::sleep(instant * 20).await;
    assert!(store.claim("brief", instant).await.unwrap());
}
