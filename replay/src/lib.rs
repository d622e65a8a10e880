//! Recording formats, the recorder and the replayer.
