//! Mail tasks, over SMTP.

use std::time::Duration;

use flowshift_engine::Error;
use flowshift_engine::outside::Mail;
use lettre::message::header::{HeaderName, HeaderValue};
use lettre::message::{Mailbox, MultiPart, SinglePart};
use lettre::{Message, SmtpTransport, Transport};
use url::Url;

use super::SettingError;

/// Flowable's, for connecting and for each answer.
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Mailer {
    transport: SmtpTransport,
    default_sender: Mailbox,
}

impl Mailer {
    /// `url` is `smtp://HOST:PORT`, with `?tls=required` for STARTTLS, or `smtps://HOST:PORT`. It may hold a login.
    pub fn new(url: &str, default_sender: &str) -> Result<Self, SettingError> {
        let invalid =
            || SettingError("--smtp takes smtp://HOST:PORT, smtp://HOST:PORT?tls=required or smtps://HOST:PORT".into());
        let parsed = Url::parse(url).map_err(|_| invalid())?;
        let is_encrypted = parsed.scheme() == "smtps" || parsed.query() == Some("tls=required");
        let is_local = matches!(parsed.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        if parsed.password().is_some() && !is_encrypted && !is_local {
            return Err(SettingError(
                "--smtp would send its password in the clear: add ?tls=required, or use smtps://".into(),
            ));
        }
        Ok(Self {
            transport: SmtpTransport::from_url(url).map_err(|_| invalid())?.timeout(Some(TIMEOUT)).build(),
            default_sender: default_sender
                .parse()
                .map_err(|_| SettingError("--mail-from is not a mail address".into()))?,
        })
    }

    pub(super) fn send(&self, mail: &Mail, key: &str) -> Result<(), Error> {
        let sent = self.transport.send(&self.compose(mail, key)?);
        sent.map(drop).map_err(|error| Error::Failed(format!("Could not send e-mail: {error}")))
    }

    /// The text is always sent as UTF-8, which holds whatever the task's `charset` could.
    fn compose(&self, mail: &Mail, key: &str) -> Result<Message, Error> {
        let sender = mail.from.as_deref().map_or_else(|| Ok(self.default_sender.clone()), mailbox)?;
        // A repeated attempt has the same id, by which mail systems drop the duplicate.
        let id =
            format!("<{}@{}>", key.replace(|next: char| !next.is_ascii_alphanumeric(), "-"), sender.email.domain());
        let mut message = Message::builder().from(sender).message_id(Some(id));
        for address in &mail.to {
            message = message.to(mailbox(address)?);
        }
        for address in &mail.cc {
            message = message.cc(mailbox(address)?);
        }
        for address in &mail.bcc {
            message = message.bcc(mailbox(address)?);
        }
        if let Some(subject) = mail.subject.as_deref().filter(|subject| !subject.is_empty()) {
            message = message.subject(subject);
        }
        for (name, value) in &mail.headers {
            let name =
                HeaderName::new_from_ascii(name.clone()).map_err(|_| Error::Failed("Invalid mail header".into()))?;
            message = message.raw_header(HeaderValue::new(name, value.clone()));
        }
        let composed = match (mail.text.clone(), mail.html.clone()) {
            (Some(text), Some(html)) => message.multipart(MultiPart::alternative_plain_html(text, html)),
            (None, Some(html)) => message.singlepart(SinglePart::html(html)),
            (text, None) => message.singlepart(SinglePart::plain(text.unwrap_or_default())),
        };
        composed.map_err(|error| Error::Failed(format!("Could not create e-mail: {error}")))
    }
}

fn mailbox(address: &str) -> Result<Mailbox, Error> {
    address.parse().map_err(|_| match address.contains('@') || address.is_empty() {
        true => Error::Failed(format!("Invalid email: {address}")),
        // Jakarta Mail passes it on, for the server to complete.
        false => Error::Unsupported(format!("The mail address '{address}' has no domain, which is needed natively")),
    })
}
