//! Scripts that run on a real Flowable and on the native engine at once. After every step the answers and all that
//! REST shows must be the same, so the expected values are Flowable's. What a script states only proves that it got
//! where it meant to.

#[path = "../differential/engine.rs"]
mod engine;
#[path = "../differential/pair.rs"]
mod pair;
#[path = "../differential/state.rs"]
mod state;
#[path = "../differential/step.rs"]
mod step;

mod model;
mod requests;
mod script;

mod calls;
mod change_state;
mod events;
mod forms;
mod gateways;
mod jobs;
mod listeners;
mod migration;
mod multi_instance;
mod tasks;
