//! SQL's `LIKE`, with the backslash as its escape, as in PostgreSQL and MySQL.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    parts: Vec<Part>,
    ignores_case: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    Literal(char),
    AnyOne,
    AnyRun,
}

impl Pattern {
    pub fn new(pattern: &str, ignores_case: bool) -> Self {
        let mut characters = pattern.chars().map(|character| fold(character, ignores_case));
        let next_part = || {
            Some(match characters.next()? {
                '%' => Part::AnyRun,
                '_' => Part::AnyOne,
                '\\' => Part::Literal(characters.next().unwrap_or('\\')),
                character => Part::Literal(character),
            })
        };
        Self { parts: std::iter::from_fn(next_part).collect(), ignores_case }
    }

    /// What every match begins with.
    pub(super) fn beginning(&self) -> String {
        let literal = |part: &Part| if let Part::Literal(character) = part { Some(*character) } else { None };
        self.parts.iter().filter(|_| !self.ignores_case).map_while(literal).collect()
    }

    /// Only the latest `%` is ever retried, so the time is at most the product of the two lengths.
    pub fn matches(&self, text: &str) -> bool {
        let (mut parts, mut rest) = (&self.parts[..], text.chars());
        let mut retry = None;
        loop {
            if let [Part::AnyRun, after @ ..] = parts {
                parts = after;
                retry = Some((parts, rest.clone()));
                continue;
            }
            let Some(character) = rest.next() else { return parts.is_empty() };
            match (parts, &mut retry) {
                ([Part::AnyOne, after @ ..], _) => parts = after,
                ([Part::Literal(wanted), after @ ..], _) if *wanted == fold(character, self.ignores_case) => {
                    parts = after
                }
                (_, Some((after_run, from))) => {
                    from.next();
                    (parts, rest) = (*after_run, from.clone());
                }
                (_, None) => return false,
            }
        }
    }
}

/// SQL's `lower`, which maps one character to one.
pub(super) fn fold(character: char, ignores_case: bool) -> char {
    character.to_lowercase().next().filter(|_| ignores_case).unwrap_or(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn by_definition(pattern: &[u8], text: &[u8]) -> bool {
        match (pattern, text) {
            ([b'%', rest @ ..], _) => (0..=text.len()).any(|skipped| by_definition(rest, &text[skipped..])),
            ([wanted, pattern @ ..], [found, text @ ..]) => {
                (*wanted == b'_' || wanted == found) && by_definition(pattern, text)
            }
            _ => pattern.is_empty() && text.is_empty(),
        }
    }

    #[test]
    fn agrees_with_the_recursive_definition() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut word =
            |letters: &[char]| -> String { (0..rng.usize(..7)).map(|_| *rng.choice(letters).unwrap()).collect() };
        for _ in 0..20_000 {
            let (pattern, text) = (word(&['a', 'b', '%', '_']), word(&['a', 'b']));
            let expected = by_definition(pattern.as_bytes(), text.as_bytes());
            assert_eq!(Pattern::new(&pattern, false).matches(&text), expected, "{text} like {pattern}");
        }
    }
}
