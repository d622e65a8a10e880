//! Mail tasks.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::site::{Site, assert_says, field, line};

type Transcript = Arc<Mutex<Vec<String>>>;

/// Takes any mail, except to `nobody`. Gives its URL, and every line that it is sent.
async fn smtp_server() -> (String, Transcript) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, transcript) = (format!("smtp://{}", listener.local_addr().unwrap()), Transcript::default());
    let shared = transcript.clone();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(converse(stream, shared.clone()));
        }
    });
    (url, transcript)
}

async fn converse(mut stream: TcpStream, transcript: Transcript) -> std::io::Result<()> {
    let (reader, mut writer) = stream.split();
    let (mut lines, mut in_data) = (BufReader::new(reader).lines(), false);
    writer.write_all(b"220 ready\r\n").await?;
    while let Some(line) = lines.next_line().await? {
        let reply = match line.as_str() {
            "." => "250 queued\r\n",
            _ if in_data => "",
            "DATA" => "354 go on\r\n",
            "RCPT TO:<nobody@example.com>" => "550 no such user\r\n",
            _ => "250 ok\r\n",
        };
        in_data = line == "DATA" || in_data && line != ".";
        transcript.lock().unwrap().push(line);
        writer.write_all(reply.as_bytes()).await?;
    }
    Ok(())
}

fn model() -> String {
    let fields = [
        ("to", "${to}"),
        ("bcc", "audit@example.com"),
        ("subject", "Order ${subject}"),
        ("headers", "X-Order: 1"),
        ("text", "Plain"),
        ("html", "<b>Rich</b>"),
    ];
    let fields: String = fields.iter().map(|(name, value)| field(name, value)).collect();
    line(
        &["mail"],
        &format!(
            r#"<serviceTask id="mail" flowable:type="mail"><extensionElements>{fields}</extensionElements></serviceTask>"#
        ),
    )
}

#[tokio::test]
async fn mail_is_sent_and_a_refusal_undoes_the_start() {
    let (url, transcript) = smtp_server().await;
    let site =
        Site::start(&model(), "", |gateway| gateway.args(["--smtp", &url, "--mail-from", "flows@example.com"])).await;
    let send = |to: &str, subject: &str| {
        site.begin(json!([{"name": "to", "value": to}, {"name": "subject", "value": subject}]))
    };

    send("a@example.com, B <b@example.com>", "1\r\nX-Injected: yes").await.expect(201);

    let lines = transcript.lock().unwrap().clone();
    let envelope: Vec<_> = lines.iter().filter(|line| line.starts_with("MAIL") || line.starts_with("RCPT")).collect();
    assert_eq!(
        envelope,
        [
            "MAIL FROM:<flows@example.com>",
            "RCPT TO:<a@example.com>",
            "RCPT TO:<b@example.com>",
            "RCPT TO:<audit@example.com>"
        ]
    );
    for (start, is_sent) in [
        ("Subject: Order", true),
        ("X-Order: 1", true),
        ("Plain", true),
        ("<b>Rich</b>", true),
        ("Bcc", false),
        ("X-Injected", false),
    ] {
        assert_eq!(lines.iter().any(|line| line.starts_with(start)), is_sent, "{start} in {lines:#?}");
    }

    assert_says(&send("nobody@example.com", "2").await, 500, "no such user");
    assert_says(&send("not an@address", "3").await, 500, "Invalid email");
    assert_eq!(site.instance_count().await, 1);
}
