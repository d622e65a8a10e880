//! The mail task (`BaseMailActivityDelegate`).

use crate::definition::FieldTask;
use crate::expr::Access;
use crate::outside::{Mail, Request};
use crate::transition::token::Token;
use crate::transition::{Result, Transition, failed, illegal, unsupported};
use crate::{Error, Serial};

impl Transition<'_> {
    pub fn send_mail(&mut self, token: &Token, task: &FieldTask) -> Result {
        let execution = token.execution;
        let sent = self.compose(execution, task).and_then(|mail| self.call(execution, Request::Mail(mail)));
        let Err(error) = sent else { return Ok(()) };
        let (Error::Failed(message) | Error::IllegalArgument(message)) = &error else { return Err(error) };
        if !self.text(execution, task.field("ignoreException"))?.is_some_and(|flag| flag.eq_ignore_ascii_case("true")) {
            return Err(error);
        }
        match self.text(execution, task.field("exceptionVariableName"))? {
            Some(name) if !name.is_empty() => self.set(execution, Access::Nearest, &name, message.as_str().into()),
            _ => Ok(()),
        }
    }

    fn compose(&mut self, execution: Serial, task: &FieldTask) -> Result<Mail> {
        if let Some(field) = ["textVar", "htmlVar", "attachments"].into_iter().find(|name| task.field(name).is_some()) {
            return unsupported(format!("The mail field '{field}' is not run natively"));
        }
        let mut addresses = |name| -> Result<Vec<String>> {
            let parties = task.field(name).map_or(Ok(Vec::new()), |field| self.parties(execution, field))?;
            Ok(parties.iter().map(ToString::to_string).collect())
        };
        let (to, cc, bcc) = (addresses("to")?, addresses("cc")?, addresses("bcc")?);
        let mut text = |name| self.text(execution, task.field(name)).map(|text| text.map(|text| text.to_string()));
        let mail = Mail {
            to,
            cc,
            bcc,
            headers: text("headers")?.iter().flat_map(|text| text.lines()).map(header).collect::<Result<_>>()?,
            from: text("from")?,
            subject: text("subject")?,
            text: text("text")?,
            html: text("html")?,
            charset: text("charset")?,
        };
        if mail.to.is_empty() && mail.cc.is_empty() && mail.bcc.is_empty() {
            return failed("No recipient could be found for sending email");
        }
        if mail.text.is_none() && mail.html.is_none() {
            return illegal("'html' or 'text' is required to be defined when using the mail activity");
        }
        Ok(mail)
    }
}

fn header(line: &str) -> Result<(String, String)> {
    match line.trim_end_matches(':').split_once(':') {
        Some((name, value)) if !value.contains(':') => Ok((name.trim().to_owned(), value.trim().to_owned())),
        _ => {
            illegal("When using email headers name and value must be defined colon separated. (e.g. X-Attribute: value")
        }
    }
}
