//! What must hold of every transition, whatever Flowable does. `tests/engine` at the root compares with Flowable.

mod calls;
mod invariants;
mod scale;
mod shapes;
mod signers;
mod world;
