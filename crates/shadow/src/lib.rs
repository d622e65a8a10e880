//! Native twins of Flowable's instances, their differences, and the evidence.
