//! The live side of a transition's outside calls: HTTP tasks, mail, and the callbacks that stand in for Java.
//!
//! Nothing here puts a URL's path, a header or a body into an error, since any of them may hold a credential.

mod bindings;
mod callback;
mod charset;
pub(crate) mod client;
mod hosts;
mod http_task;
mod mail;
pub mod typed;

use std::collections::BTreeSet;

use flowshift_engine::Error;
use flowshift_engine::definition::{Binding, Bound};
use flowshift_engine::outside::{Answer, Call, Outside, Request};
use tokio::runtime::Handle;

pub use self::bindings::{Bindings, skeleton};
use self::callback::Callbacks;
use self::client::Client;
pub use self::hosts::Host;
pub use self::mail::Mailer;

/// A mistake in the bindings file or in a flag.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SettingError(String);

/// Makes calls for real. [`Outside::call`] blocks, so it belongs on one of Tokio's blocking threads.
pub struct Calls {
    client: Client,
    callbacks: Callbacks,
    mailer: Option<Mailer>,
}

impl Calls {
    /// HTTP reaches `hosts` and the hosts of the bindings, and no others. `environment` looks up a variable.
    pub fn new(
        bindings: Bindings,
        hosts: impl IntoIterator<Item = Host>,
        mailer: Option<Mailer>,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, SettingError> {
        let allowed: BTreeSet<_> = hosts.into_iter().chain(bindings.hosts()).collect();
        Ok(Self { client: Client::new(allowed), callbacks: Callbacks::new(bindings, environment)?, mailer })
    }
}

impl Outside for Calls {
    fn call(&self, call: &Call) -> Result<Answer, Error> {
        match &call.request {
            Request::Java(java) => {
                Handle::current().block_on(self.callbacks.call(&self.client, call, java)).map(Answer::Java)
            }
            Request::Http(request) => Handle::current()
                .block_on(http_task::send(&self.client, request, &call.idempotency_key))
                .map(Answer::Http),
            Request::Mail(mail) => {
                let mailer = self.mailer.as_ref();
                let mailer =
                    mailer.ok_or_else(|| Error::Unsupported("The model sends mail, which needs --smtp".into()))?;
                mailer.send(mail, &call.idempotency_key).map(|()| Answer::Sent)
            }
        }
    }
}

impl Bound for Calls {
    fn is_bound(&self, binding: &Binding) -> bool {
        self.callbacks.bindings().is_bound(binding)
    }

    fn has_bean(&self, name: &str) -> Option<bool> {
        self.callbacks.bindings().has_bean(name)
    }

    fn binds_methods_of(&self, name: &str) -> bool {
        self.callbacks.bindings().binds_methods_of(name)
    }

    fn callees(&self, process: &str, call_activity: &str) -> Option<&[String]> {
        self.callbacks.bindings().callees(process, call_activity)
    }

    fn reaches(&self, host: &str) -> bool {
        host.parse().is_ok_and(|host| self.client.allows(&host))
    }

    fn sends_mail(&self) -> bool {
        self.mailer.is_some()
    }
}
