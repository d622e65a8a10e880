//! A refund as a flow of closures: `cargo run --example refund`. With a Redis URL as its argument, the run is durable.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use flowshift_runtime::library::{Backoff, Error, Event, Failure, Flow, Runner, StepError, start, when};
use serde::{Deserialize, Serialize};

/// Refunds of this much or more need a review.
const REVIEW_FROM_CENTS: u64 = 10_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Refund {
    order: String,
    cents: u64,
    reviewer: Option<String>,
    payment: Option<String>,
    is_restocked: bool,
    is_customer_told: bool,
}

fn refund_flow() -> Result<Flow<Refund>, Error> {
    let review = start("review", async |refund| Ok(Refund { reviewer: Some("risk".into()), ..refund }));
    let pay =
        start("pay", pay).retry(Backoff::exponential(3, Duration::from_millis(50))).on_failure("escalate", escalate);
    let restock = start("restock", async |refund| Ok(Refund { is_restocked: true, ..refund }));
    start("validate", validate)
        .choice(when(|refund: &Refund| refund.cents >= REVIEW_FROM_CENTS, review))
        .parallel([pay, restock])
        .background(start("tell-customer", async |refund| Ok(Refund { is_customer_told: true, ..refund })))
        .build("refund")
}

async fn validate(refund: Refund) -> Result<Refund, StepError> {
    if refund.cents == 0 { Err("there is nothing to refund".into()) } else { Ok(refund) }
}

/// Stands for a payment provider that fails once.
async fn pay(refund: Refund) -> Result<Refund, StepError> {
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    if !HAS_FAILED.swap(true, Ordering::Relaxed) {
        return Err("the provider is busy".into());
    }
    Ok(Refund { payment: Some(format!("payment-for-{}", refund.order)), ..refund })
}

async fn escalate(refund: Refund, failure: Failure) -> Result<Refund, StepError> {
    println!("{} needs a person: {failure}", refund.order);
    Ok(refund)
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    println!("{:#?}", run(std::env::args().nth(1)).await?);
    Ok(())
}

async fn run(redis: Option<String>) -> Result<Refund, Error> {
    let flow = refund_flow()?.listen(|id, event| match event {
        Event::Success { step, .. } => println!("{id}: {step}"),
        Event::Failure { step, message } => println!("{id}: {step} failed: {message}"),
        Event::Enter { .. } | Event::End(_) => {}
    });
    let runner = match redis {
        Some(url) => Runner::on_redis(&url).await?,
        None => Runner::in_memory(),
    };
    let refund = Refund { order: "order-1042".into(), cents: 12_999, ..Refund::default() };
    runner.run(&flow, "refund-1042", refund).await
}

#[cfg(test)]
#[tokio::test]
async fn the_refund_is_paid_in_memory_and_on_redis() {
    let redis = flowshift_harness::Redis::start().await;
    for store in [None, Some(redis.url())] {
        let refund = run(store).await.unwrap();
        assert_eq!([refund.reviewer.unwrap(), refund.payment.unwrap()], ["risk", "payment-for-order-1042"]);
        assert!(refund.is_restocked && refund.is_customer_told);
    }
}
