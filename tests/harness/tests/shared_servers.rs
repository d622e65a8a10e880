//! Runs the Flowables that all tests share, for `scripts/test`: prints the environment variables that name them,
//! on one line, and stops them when its input closes.

use std::io;

use flowshift_harness::{Flowable, Version};

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let servers: [Flowable; 2] = tokio::join!(Flowable::start(Version::V7), Flowable::start(Version::V6)).into();
    for server in &servers {
        let [url, sql_url] = server.version().variables();
        print!("{url}={} {sql_url}={} ", server.url(), server.sql_url());
    }
    println!();
    io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
}
