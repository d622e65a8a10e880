//! The same requests go to a real Flowable and to the native API, and the whole answers must agree.

/// Runs script functions against Flowable 7.2 and 6.8.
macro_rules! on_both_versions {
    ($($script:ident),+ $(,)?) => {$(
        mod $script {
            use flowshift_harness::Version;

            #[tokio::test]
            async fn on_7() {
                crate::pair::Pair::run(Version::V7, super::$script).await;
            }

            #[tokio::test]
            async fn on_6() {
                crate::pair::Pair::run(Version::V6, super::$script).await;
            }
        }
    )+};
}

mod compare;
mod diagrams;
mod docs;
mod filters;
mod garbage;
mod http;
mod identity;
mod instances;
mod jobs;
mod models;
mod paging;
mod pair;
mod repository;
mod tasks;
mod values;
mod variables;
mod world;
