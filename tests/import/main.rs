//! `flowshift import` and `flowshift rollback`: the real binary, between a real Flowable, its database and Redis.

mod cases;
mod jobs;
mod kills;
mod lazy;
mod models;
mod operator;
mod retirement;
mod rollback;
mod stage;
mod upgrade;
mod variables;
mod view;
mod walks;
