//! The HTTP task (`BaseHttpActivityDelegate`).

use crate::definition::FieldTask;
use crate::expr::Access;
use crate::outside::{Answer, HttpRequest, HttpResponse, Request};
use crate::transition::calls::wrong_answer;
use crate::transition::scope::split_at_commas;
use crate::transition::token::Token;
use crate::transition::variables::access;
use crate::transition::{Result, Transition, failed};
use crate::value::{Json, Value};
use crate::{Dialect, Error, Name, Serial};

type Headers = Vec<(String, String)>;

/// The task's fields, evaluated in Flowable's order.
struct Fields {
    method: Option<Name>,
    url: Option<Name>,
    headers: Option<Name>,
    secure_headers: Headers,
    body: Option<Name>,
    encoding: Option<Name>,
    timeout: i32,
    no_redirects: bool,
    ignore_errors: bool,
    save_request: bool,
    save_response: bool,
    transient: bool,
    as_json: bool,
    prefix: Name,
    fail_codes: Option<Name>,
    handle_codes: Option<Name>,
}

impl Transition<'_> {
    pub fn send_request(&mut self, token: &Token, task: &FieldTask) -> Result {
        let execution = token.execution;
        let fields = self.http_fields(token, task)?;
        if fields.save_request {
            let has_secure = self.context.dialect.saves_secure_headers();
            let saved = fields.request_variables().into_iter();
            let saved = saved.filter(|(name, _)| has_secure || *name != "RequestSecureHeaders");
            self.set_prefixed(execution, Access::Nearest, &fields.prefix, saved)?;
        }
        let outcome = match self.call(execution, Request::Http(fields.request(self.context.dialect)?)) {
            Ok(Answer::Http(response)) => self.keep_response(execution, task, &fields, response),
            Ok(_) => return wrong_answer(),
            Err(error) => Err(error),
        };
        match outcome {
            Err(Error::Failed(message)) if fields.ignore_errors => {
                self.set_prefixed(execution, Access::Nearest, &fields.prefix, [("ErrorMessage", message.into())])
            }
            outcome => outcome,
        }
    }

    fn http_fields(&mut self, token: &Token, task: &FieldTask) -> Result<Fields> {
        let mut text = |name: &str| self.text(token.execution, task.field(name));
        Ok(Fields {
            method: text("requestMethod")?,
            url: text("requestUrl")?,
            headers: text("requestHeaders")?,
            secure_headers: parse_headers(text("requestSecureHeaders")?.as_deref())?,
            body: text("requestBody")?,
            encoding: text("requestBodyEncoding")?,
            timeout: match text("requestTimeout")? {
                Some(millis) => millis.parse().or_else(|_| failed("request fields are invalid: requestTimeout"))?,
                None => 0,
            },
            no_redirects: flag(text("disallowRedirects")?)?,
            ignore_errors: flag(text("ignoreException")?)?,
            save_request: flag(text("saveRequestVariables")?)?,
            save_response: flag(text("saveResponseParameters")?)?,
            transient: flag(text("saveResponseParametersTransient")?)?,
            as_json: flag(text("saveResponseVariableAsJson")?)?,
            prefix: text("resultVariablePrefix")?.unwrap_or_else(|| token.id.clone()),
            fail_codes: text("failStatusCodes")?,
            handle_codes: text("handleStatusCodes")?,
        })
    }

    fn keep_response(
        &mut self,
        execution: Serial,
        task: &FieldTask,
        fields: &Fields,
        response: HttpResponse,
    ) -> Result {
        let HttpResponse { protocol, status, reason, headers, body } = response;
        let access = access(false, fields.transient);
        if fields.save_response {
            let parameters = [
                ("ResponseProtocol", protocol.into()),
                ("ResponseStatusCode", i32::from(status).into()),
                ("ResponseReason", reason.into()),
                ("ResponseHeaders", format_headers(&headers, None).into()),
            ];
            self.set_prefixed(execution, access, &fields.prefix, parameters)?;
        }
        let name = self.text(execution, task.field("responseVariableName"))?.filter(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| format!("{}ResponseBody", fields.prefix).into());
        let body = match body {
            Some(body) if fields.as_json && body.trim_ascii().is_empty() => Value::Null,
            Some(body) if fields.as_json => {
                Json::parse_prefix(body.as_bytes()).or_else(|error| failed(error.to_string()))?.normalized().into()
            }
            body => body.into(),
        };
        self.set(execution, access, &name, body)?;

        let (code, class) = (status.to_string(), format!("{}XX", status / 100));
        let lists = |codes: &Option<Name>| {
            codes.iter().flat_map(|codes| split_at_commas(codes)).any(|listed| *listed == code || *listed == class)
        };
        match status {
            ..300 => Ok(()),
            300..400 if !fields.no_redirects => Ok(()),
            _ if lists(&fields.handle_codes) => Err(Error::Bpmn { code: format!("HTTP{code}").into() }),
            _ if lists(&fields.fail_codes) => failed(format!("HTTP{code}")),
            _ => Ok(()),
        }
    }

    fn set_prefixed(
        &mut self,
        execution: Serial,
        access: Access,
        prefix: &str,
        variables: impl IntoIterator<Item = (&'static str, Value)>,
    ) -> Result {
        let mut variables = variables.into_iter();
        variables.try_for_each(|(name, value)| self.set(execution, access, &format!("{prefix}{name}").into(), value))
    }
}

impl Fields {
    fn request(&self, dialect: Dialect) -> Result<HttpRequest> {
        let method = match self.method.as_deref() {
            Some(method @ ("GET" | "POST" | "PUT" | "PATCH" | "DELETE")) => method.to_owned(),
            Some(_) => return failed("requestMethod is invalid"),
            None => return failed("requestMethod is required"),
        };
        let Some(url) = self.url.as_deref().map(str::to_owned) else { return failed("requestUrl is required") };
        Ok(HttpRequest {
            method,
            url,
            headers: parse_headers(self.headers.as_deref())?,
            secure_headers: self.secure_headers.clone(),
            body: self.body.as_deref().map(str::to_owned),
            body_encoding: self.encoding.as_deref().map(str::to_owned),
            timeout_millis: u64::try_from(self.timeout).ok().filter(|&millis| millis > 0),
            follow_redirects: !self.no_redirects,
            dialect,
        })
    }

    fn request_variables(&self) -> [(&'static str, Value); 13] {
        [
            ("RequestMethod", self.method.clone().into()),
            ("RequestUrl", self.url.clone().into()),
            ("RequestHeaders", self.headers.clone().unwrap_or_default().into()),
            ("RequestSecureHeaders", format_headers(&self.secure_headers, Some("*****")).into()),
            ("RequestBody", self.body.clone().into()),
            ("RequestBodyEncoding", self.encoding.clone().into()),
            ("RequestTimeout", self.timeout.into()),
            ("DisallowRedirects", self.no_redirects.into()),
            ("FailStatusCodes", self.fail_codes.clone().into()),
            ("HandleStatusCodes", self.handle_codes.clone().into()),
            ("IgnoreException", self.ignore_errors.into()),
            ("SaveRequestVariables", self.save_request.into()),
            ("SaveResponseParameters", self.save_response.into()),
        ]
    }
}

fn flag(text: Option<Name>) -> Result<bool> {
    match text {
        Some(text) if text.eq_ignore_ascii_case("true") => Ok(true),
        Some(text) if !text.eq_ignore_ascii_case("false") => {
            failed(format!("String value \"{text}\" is not allowed in boolean expression"))
        }
        _ => Ok(false),
    }
}

/// `HttpHeaders.parseFromString`, which loses a value of one character that follows the colon directly.
fn parse_headers(text: Option<&str>) -> Result<Headers> {
    let header = |line: &str| match line.split_once(':') {
        Some((name, value)) if !name.is_empty() => {
            Ok((name.to_owned(), value.chars().nth(1).map_or("", |_| value.trim()).to_owned()))
        }
        // The line is not quoted, since it may hold a credential.
        _ => failed("requestHeaders are invalid: a line is not of the form 'name: value'"),
    };
    text.unwrap_or_default().lines().map(header).collect()
}

/// One line for each value, those of a name together.
fn format_headers(headers: &Headers, mask: Option<&str>) -> String {
    let mut lines: Vec<_> = headers.iter().collect();
    lines.sort_by_cached_key(|(name, _)| headers.iter().position(|(first, _)| first == name));
    let lines: Vec<_> = lines.iter().map(|(name, value)| format!("{name}: {}", mask.unwrap_or(value))).collect();
    lines.join("\n")
}
