//! The shadow of the real binary, in front of a real Flowable.

mod budget;
mod following;
mod load;
mod outside;
mod planted;
mod readiness;
mod support;
mod tap;
mod trials;
mod workloads;
