//! Keeps credentials out of steps, and so out of recordings, reports and Redis.

/// Flowable has no query parameter with one of these words in its name, but the proxies around it do.
const WORDS: [&str; 12] = [
    "token",
    "passw",
    "secret",
    "apikey",
    "api_key",
    "api-key",
    "auth",
    "session",
    "signature",
    "jwt",
    "credential",
    "cookie",
];

/// Whether a header or a query parameter of this name may hold a credential.
pub fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    WORDS.iter().any(|word| name.contains(word))
}

/// A path or URL without the query parameters that may hold one.
pub fn without_credentials(target: &str) -> String {
    let Some((path, query)) = target.split_once('?') else { return target.to_owned() };
    let kept: Vec<_> =
        query.split('&').filter(|pair| !is_credential(pair.split('=').next().unwrap_or_default())).collect();
    if kept.is_empty() { path.to_owned() } else { format!("{path}?{}", kept.join("&")) }
}
