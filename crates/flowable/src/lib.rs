//! Flowable's REST dialect, and the client for an upstream Flowable.
