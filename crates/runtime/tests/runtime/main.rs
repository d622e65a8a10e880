//! One suite for both stores. The Redis is real.

mod cluster;
mod fixture;
mod indexes;
mod jobs;
mod plans;
mod redis;
mod replicas;
mod store;
mod transitions;

type Test =
    fn(std::sync::Arc<dyn flowshift_runtime::store::Store>) -> futures_util::future::LocalBoxFuture<'static, ()>;

/// Makes each `async fn(Arc<dyn Store>)` a test of the in-memory store and a test of Redis.
macro_rules! on_both_stores {
    ($($test:ident),+ $(,)?) => {
        pub const SUITE: &[crate::Test] = &[$(|store| Box::pin($test(store))),+];

        $(mod $test {
            #[tokio::test(flavor = "multi_thread")]
            async fn in_memory() {
                super::$test(std::sync::Arc::new(flowshift_runtime::store::MemoryStore::default())).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn on_redis() {
                let redis = flowshift_harness::Redis::start().await;
                super::$test(crate::redis::open(&redis.url()).await).await;
            }
        })+
    };
}
use on_both_stores;
