//! The bindings file and the flags around it.

use flowshift_engine::definition::{Binding, Bound, JavaTarget};
use flowshift_harness::{Redis, Scratch};
use flowshift_runtime::calls::{Bindings, skeleton};

use crate::site::builder;

#[test]
fn a_skeleton_binds_nothing_until_it_is_filled_in() {
    let java = [
        Binding::Handler(JavaTarget::Class("com.example.Outer$Inner".into())),
        Binding::Handler(JavaTarget::Delegate("审批\"]\n[x".into())),
        Binding::Handler(JavaTarget::Script("sum@0a1b2c3d".into())),
        Binding::Handler(JavaTarget::Decision("risk".into())),
        Binding::Method { bean: "staff".into(), method: "approver".into() },
        Binding::Method { bean: "staff".into(), method: "deputy".into() },
    ];
    let blank = skeleton(&java, [("orders", "sub.1"), ("orders", "other")]);
    let filled = blank.replace("url = \"\"", "url = \"https://java.example/x\"").replace("[]", "[\"billing\"]");
    // As an editor on Windows saves it.
    let saved = format!("\u{feff}{}", filled.replace('\n', "\r\n"));

    for (text, is_bound) in [(blank, false), (filled, true), (saved, true)] {
        let bindings = Bindings::parse(&text).unwrap();
        assert!(java.iter().all(|binding| bindings.is_bound(binding) == is_bound));
        assert_eq!(bindings.callees("orders", "sub.1"), is_bound.then_some(&["billing".to_owned()][..]));
    }
}

#[test]
fn a_mistake_is_named_with_its_line_and_no_secret() {
    for (text, message) in [
        ("[delegate.a]\nurl = \"java.example/s3cret\"", "line 2: the url must begin with http://"),
        ("[delegate.a]\nurl = \"https://me:s3cret@java.example\"", "line 2: the url may not hold a login"),
        ("[delegate.a]\nurl = \"https://java.example/s3cret", "line 2: "),
        ("[delegate.a]\nurl = \"\"\ntimeout = 5", "line 3: unknown field `timeout`"),
        ("[delegate.a]\nurl = \"\"\ntimeout-seconds = 0", "line 3: "),
        ("[delegates.a]\nurl = \"\"", "line 1: unknown field `delegates`"),
        ("[class.com.example.Charge]\nurl = \"\"", "a class goes in quotes"),
        ("[bean.staff]\nurl = \"https://java.example/s3cret\"", "line 2: "),
        ("[delegate]\na = \"https://java.example/s3cret\"", "line 2: "),
    ] {
        let error = Bindings::parse(text).unwrap_err().to_string();
        assert!(error.contains(message) && !error.contains("s3cret"), "{text}: {error}");
    }
}

#[tokio::test]
async fn serve_refuses_settings_that_cannot_work() {
    let (redis, scratch) = (Redis::start().await, Scratch::new("calls"));
    let unset = "[delegate.a]\nurl = \"http://127.0.0.1:9/\"\nauthorization-env = \"NO_SUCH_VARIABLE\"";
    for (bindings, flags, message) in [
        (unset, &[][..], "NO_SUCH_VARIABLE"),
        ("", &["--allow-host", "api.example"], "HOST:PORT"),
        ("", &["--allow-host", "*.example:443"], "HOST:PORT"),
        ("", &["--smtp", "smtp://me:s3cret@mail.example:25"], "in the clear"),
        ("", &["--smtp", "imap://me:s3cret@127.0.0.1"], "--smtp takes"),
    ] {
        let said = builder(&redis, &scratch, bindings).args(flags).refusal().await;
        assert!(said.contains(message) && !said.contains("s3cret"), "{said}");
    }
}
