//! The shadow of the real binary, in front of a real Flowable.

mod budget;
mod faults;
mod following;
mod load;
mod outside;
mod readiness;
mod support;
mod tap;
mod workloads;
