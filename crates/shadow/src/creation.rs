//! The order in which Flowable made its rows, which their times tell only to the millisecond.

/// Flowable's ids are rising numbers, or UUIDs that spell their time from its low end to its high.
pub fn creation_order(id: &str) -> (usize, [&str; 3]) {
    // An id may have a prefix, such as `TSK-`.
    let uuid = id.get(id.len().saturating_sub(36)..).unwrap_or(id);
    match (uuid.get(14..18), uuid.get(9..13), uuid.get(..8)) {
        (Some(high), Some(middle), Some(low)) if uuid.len() == 36 => (usize::MAX, [high, middle, low]),
        _ => (id.len(), [id, "", ""]),
    }
}

#[cfg(test)]
mod tests {
    use super::creation_order;

    #[test]
    fn ids_sort_by_age_when_their_text_does_not() {
        assert!(creation_order("998") < creation_order("1002"));
        let (before, after) = ("fffffff0-e8b4-11f0-8de2-02fc00000001", "00000010-e8b5-11f0-8de2-02fc00000001");
        assert!(creation_order(before) < creation_order(after));
        assert!(creation_order(&format!("TSK-{before}")) < creation_order(&format!("JOB-{after}")));
    }
}
