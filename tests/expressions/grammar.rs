//! Random texts from templates, kept as trees so that a failing one can be shrunk.

use std::fmt;

use fastrand::Rng;

use crate::variables::pick;

/// How to make each kind of phrase. In a template, `@` and a letter stand for a phrase of that kind.
pub struct Rule {
    pub kind: char,
    /// Separated by ` ¦ `. These hold no `@` that leads back to this kind.
    pub leaves: &'static str,
    pub branches: &'static str,
}

pub struct Grammar {
    pub rules: &'static [Rule],
    /// Makes the kinds that have no rule, as further templates.
    pub special: fn(char, &mut Rng) -> String,
}

#[derive(Clone)]
pub enum Phrase {
    Text(String),
    Sequence(Vec<Phrase>),
}

impl Grammar {
    pub fn generate(&self, kind: char, depth: u32, rng: &mut Rng) -> Phrase {
        let template = match self.rules.iter().find(|rule| rule.kind == kind) {
            Some(rule) => {
                let stops = rule.branches.is_empty() || !rule.leaves.is_empty() && (depth == 0 || rng.u8(..4) == 0);
                let templates: Vec<_> = if stops { rule.leaves } else { rule.branches }.split(" ¦ ").collect();
                pick(rng, &templates).to_owned()
            }
            None => (self.special)(kind, rng),
        };
        let mut pieces = template.split('@');
        let mut parts = vec![Phrase::Text(pieces.next().unwrap().to_owned())];
        let below = if template.len() == 2 { depth } else { depth.saturating_sub(1) };
        for piece in pieces {
            parts.push(self.generate(piece.chars().next().unwrap(), below, rng));
            parts.push(Phrase::Text(piece[1..].to_owned()));
        }
        Phrase::Sequence(parts)
    }
}

impl Phrase {
    /// Each way of replacing one phrase in it by a part of that phrase, or by `1`.
    pub fn simpler(&self) -> Vec<Phrase> {
        let Self::Sequence(parts) = self else { return Vec::new() };
        let mut simpler = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let Self::Sequence(inner) = part else { continue };
            let hoisted = inner.iter().filter(|inner| matches!(inner, Self::Sequence(_))).cloned();
            for replacement in hoisted.chain(part.simpler()).chain([Self::Text("1".into())]) {
                simpler.push(Self::Sequence([&parts[..index], &[replacement], &parts[index + 1..]].concat()));
            }
        }
        simpler
    }
}

impl fmt::Display for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Sequence(parts) => parts.iter().try_for_each(|part| part.fmt(f)),
        }
    }
}
