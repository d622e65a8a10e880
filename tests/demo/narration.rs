//! What the demo prints.

use flowshift_harness::{Invocation, Output};

pub fn step(title: &str) {
    println!("\n{title}\n{}", "=".repeat(title.len()));
}

/// Runs a command, shows it with its output, and asserts its exit status.
pub async fn show(command: Invocation, status: i32) -> Output {
    let output = command.run().await.expect(status);
    println!("\n  $ {}", output.line);
    output.stdout.lines().for_each(|line| println!("{}", format!("  {line}").trim_end()));
    println!();
    output
}
