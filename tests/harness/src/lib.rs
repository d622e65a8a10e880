//! Real servers and a REST client for the tests, the demo and the benchmark.
