//! The XML parser compares each attribute of a tag, and each namespace in scope, with all the others.

use std::collections::HashSet;

/// Attributes of one tag, and prefixes in one file.
pub const MOST: usize = 256;

/// The offset of the first tag that would cost the parser time out of proportion.
pub fn first_crowded_tag(text: &str) -> Option<usize> {
    let mut prefixes = HashSet::new();
    // No attribute holds a `<`, so a tag lies before the next one.
    let mut tags = text.split('<').skip(1).filter(|tag| !tag.starts_with(['!', '?', '/']));
    let crowded = tags.find(|tag| {
        attribute_names(tag).enumerate().any(|(count, name)| {
            prefixes.extend(name.strip_prefix("xmlns:"));
            count == MOST || prefixes.len() > MOST
        })
    })?;
    Some(crowded.as_ptr().addr() - text.as_ptr().addr())
}

fn attribute_names(mut tag: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (before, quoted) = tag.split_at(tag.find(['"', '\'', '>'])?);
        let quote = quoted.chars().next().filter(|first| *first != '>')?;
        tag = quoted[1..].split_once(quote)?.1;
        before.trim_end().strip_suffix('=')?.split_whitespace().next_back()
    })
}
