//! Moves running instances from Flowable's `ACT_RU_*` tables to Redis, and back.

pub mod source;
