//! Takes pictures of every page of the console, for `scripts/screenshots`.

mod stage;

use flowshift_harness::{Flowable, Version};

use self::stage::Stage;

#[tokio::main]
async fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    Stage::alone().await.run("screenshots.js", &[]).await;
    Stage::beside(&Flowable::start(Version::V7).await).await.run("screenshots.js", &arguments).await;
}
