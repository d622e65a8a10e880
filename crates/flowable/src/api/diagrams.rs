//! Pictures of definitions and instances (`ProcessDefinitionImageResource`, `ProcessInstanceDiagramResource`).

use flowshift_runtime::registry::DefinitionRecord;

use super::call::{file, missing};
use super::{Answer, Call, definitions, executions};
use crate::List;
use crate::diagram::{Diagram, MEDIA_TYPE, Mark, Marks};
use crate::error::{bad_request, internal};

pub async fn of_definition(call: &Call<'_>) -> Answer {
    let definition = definitions::named(call, call.id()).await?;
    if let Some(name) = &definition.diagram_resource
        && let Some(image) = call.runtime.resource(&definition.deployment, name).await?
    {
        // Flowable calls every deployed picture a PNG.
        return file("image/png", image);
    }
    let refusal = || format!("Process definition with id '{}' has no image.", call.id());
    draw(call, &definition, Marks::default(), refusal).await
}

pub async fn of_instance(call: &Call<'_>) -> Answer {
    let found = call.stored(List::Instances).await?;
    let instance = found.view().tree.instances.get(found.serial).ok_or_else(|| missing(List::Instances, call.id()))?;
    let definition = definitions::named(call, &instance.definition).await?;
    let mut marks = Marks::default();
    executions::active_elements(&found).into_iter().for_each(|element| marks.add(element, Mark::Active));
    let refusal = || format!("Process instance with id '{}' has no graphical notation defined.", call.id());
    draw(call, &definition, marks, refusal).await
}

/// BPMN with no DI is refused as Flowable refuses it, though it could be laid out.
async fn draw(call: &Call<'_>, definition: &DefinitionRecord, marks: Marks, refusal: impl Fn() -> String) -> Answer {
    if !definition.has_diagram && !definition.is_flow() {
        return Err(bad_request(refusal()));
    }
    let model = call.runtime.resource(&definition.deployment, &definition.resource).await?.unwrap_or_default();
    let diagram = Diagram::read(&model, &definition.key).map_err(|error| internal(error.to_string()))?;
    file(MEDIA_TYPE, diagram.svg(&marks))
}
