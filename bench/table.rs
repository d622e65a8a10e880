//! The printed results.

/// The direction in which a figure is better.
#[derive(Clone, Copy)]
pub enum Better {
    Higher,
    Lower,
}

pub fn heading(title: &str, peer: &str) {
    println!("\n{title:<44}{peer:>14}{:>14}{:>12}", "flowshift", "advantage");
}

/// The advantage is above 1 where flowshift does better, whichever way the figure runs.
pub fn row(name: &str, better: Better, peer: Option<f64>, ours: Option<f64>) {
    let advantage = peer.zip(ours).map(|(peer, ours)| match better {
        Better::Higher => ours / peer,
        Better::Lower => peer / ours,
    });
    let advantage = advantage.filter(|ratio| ratio.is_finite()).map(|ratio| format!("{}x", figure(Some(ratio))));
    println!("  {name:<42}{:>14}{:>14}{:>12}", figure(peer), figure(ours), advantage.unwrap_or_default());
}

/// Figures that are not a contest.
pub fn note(name: &str, peer: Option<f64>, ours: Option<f64>) {
    println!("  {name:<42}{:>14}{:>14}", figure(peer), figure(ours));
}

/// Three significant digits, and every whole one.
fn figure(value: Option<f64>) -> String {
    value.map_or("-".to_owned(), |value| {
        let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) as usize;
        format!("{value:.decimals$}")
    })
}
