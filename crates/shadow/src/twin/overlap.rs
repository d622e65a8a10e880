//! Which exchanges of a step were under way at once, and so reached Flowable in an unknown order.

use crate::step::Exchange;

#[derive(Clone, Default)]
pub struct Overlap {
    /// With any other write.
    pub any: bool,
    /// With a successful write, being one itself.
    pub with_a_success: bool,
    /// With one whose order against this one matters in any model.
    pub conflicting: bool,
}

/// The exchanges are in the order in which they began.
pub fn overlaps_with_writes(exchanges: &[Exchange]) -> Vec<Overlap> {
    let mut overlaps = vec![Overlap::default(); exchanges.len()];
    let sends_variables =
        |it: &Exchange| it.target.contains("variables") || it.body.windows(7).any(|word| word == b"\"value\"");
    for (first, a) in exchanges.iter().enumerate() {
        for (second, b) in exchanges.iter().enumerate().skip(first + 1).take_while(|(_, b)| a.overlaps(b)) {
            let both_took_effect = [a, b].iter().all(|it| it.is_write() && it.succeeded());
            let conflicting = both_took_effect && (a.path() == b.path() || sends_variables(a) || sends_variables(b));
            for (index, other) in [(first, b), (second, a)] {
                overlaps[index].any |= other.is_write();
                overlaps[index].with_a_success |= both_took_effect;
                overlaps[index].conflicting |= conflicting;
            }
        }
    }
    overlaps
}
