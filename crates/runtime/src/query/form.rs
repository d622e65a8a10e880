//! Forms, whose values are expressions and so need the engine to be read.

use std::sync::Arc;

use flowshift_engine::form::{self, Form};
use flowshift_engine::outside::{Outside, Sealed};
use flowshift_engine::{Definitions, Deployed, Error as EngineError, Name, Need, Serial};

use crate::registry::DefinitionRecord;
use crate::repository::runnable;
use crate::{Error, Runtime, Snapshot};

impl Runtime {
    /// The form of a task of `definition`, or with no task its start form.
    pub async fn form(
        &self,
        definition: &DefinitionRecord,
        task: Option<(Arc<Snapshot>, Serial)>,
        user: Option<Name>,
    ) -> Result<Option<Form>, Error> {
        let model = self.model(&definition.id).await?;
        runnable(&model)?;
        let (runtime, only) = (self.clone(), Only(definition.deployed(model.definition.clone())));
        let read = move |outside: &dyn Outside| {
            let registry = runtime.registry();
            let context = runtime.context(&registry, user.as_ref(), &only, outside);
            match &task {
                Some((tree, task)) => form::task_form(tree, *task, &context),
                None => form::start_form(&only.0, &context),
            }
        };
        match (read(&Sealed), self.shared().surroundings.outside.clone()) {
            (Err(EngineError::Needs(Need::Outside)), Some(outside)) => {
                let form = tokio::task::spawn_blocking(move || read(&*outside)).await;
                Ok(form.map_err(|error| EngineError::Failed(error.to_string()))??)
            }
            (form, _) => Ok(form?),
        }
    }
}

/// A form's expressions cannot leave their own definition.
struct Only(Deployed);

impl Definitions for Only {
    fn by_id(&self, id: &str) -> Result<Deployed, EngineError> {
        (*self.0.id == *id).then(|| self.0.clone()).ok_or_else(|| Need::Definition(id.into()).into())
    }

    fn by_key(&self, _: &str, _: &str, _: Option<&str>) -> Result<Option<Deployed>, EngineError> {
        Ok(None)
    }
}
