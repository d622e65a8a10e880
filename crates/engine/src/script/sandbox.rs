//! Runs a translation in a QuickJS of its own, and passes its questions to the host.

#![expect(clippy::disallowed_types, reason = "the clock only ever ends a script, so no result depends on it")]

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rquickjs::context::intrinsic::{Eval, Json};
use rquickjs::function::This;
use rquickjs::{Array, Coerced, Context, Ctx, Function, IntoJs, Object, Runtime, Type, Undefined, Value as Js};

use super::host::{Datum, Host};
use crate::expr::{Fault, Scope};
use crate::value::Value;
use crate::{Error, Need};

const PRELUDE: &str = include_str!("prelude.js");

const TIME_LIMIT: Duration = Duration::from_secs(5);
const MEMORY_LIMIT: usize = 64 << 20;
/// Half of a thread's stack.
const STACK_LIMIT: usize = 1 << 20;

/// What stopped the script: the host, or an exception that is pending in QuickJS.
enum Stop {
    Host(Fault),
    Script(rquickjs::Error),
}

pub(super) fn run(program: &str, scope: &mut dyn Scope, wants_result: bool) -> Result<Value, Fault> {
    let began = Instant::now();
    let limit = scope.script_allowance().map_or(TIME_LIMIT, |left| *left);
    let result = run_until(began + limit, program, &mut Host::new(scope), wants_result);
    if let Some(left) = scope.script_allowance() {
        *left = left.checked_sub(began.elapsed()).ok_or(Error::from(Need::Thread))?;
    }
    result
}

fn run_until(deadline: Instant, program: &str, host: &mut Host, wants_result: bool) -> Result<Value, Fault> {
    let runtime = Runtime::new().map_err(Fault::unsupported)?;
    runtime.set_memory_limit(MEMORY_LIMIT);
    runtime.set_max_stack_size(STACK_LIMIT);
    runtime.set_interrupt_handler(Some(Box::new(move || Instant::now() > deadline)));
    let refusal = Rc::new(RefCell::new(None));
    Context::custom::<(Eval, Json)>(&runtime).map_err(Fault::unsupported)?.with(|ctx| {
        let outcome = Sandbox::new(&ctx, refusal.clone()).and_then(|sandbox| {
            let result = sandbox.drive(program, host, deadline)?;
            Ok(if wants_result { host.result(sandbox.datum(result)?)? } else { Value::Null })
        });
        outcome.map_err(|stop| match (stop, refusal.take()) {
            (Stop::Host(fault), _) => fault,
            (_, Some(what)) => Fault::Unsupported(what),
            _ if Instant::now() > deadline => too_slow(),
            (Stop::Script(rquickjs::Error::Exception), _) => exception(&ctx),
            (Stop::Script(error), _) => {
                Fault::unsupported(format!("a value that JavaScript cannot hand over ({error})"))
            }
        })
    })
}

fn too_slow() -> Fault {
    Fault::unsupported("running for more than 5 seconds")
}

/// Out of memory, QuickJS throws an `InternalError`, or null if it cannot even make that.
fn exception(ctx: &Ctx) -> Fault {
    let thrown = ctx.catch();
    match thrown.get::<Coerced<String>>() {
        Ok(text) if thrown.is_error() && (text.starts_with("InternalError") || text.starts_with("RangeError")) => {
            too_big()
        }
        Ok(text) if !thrown.is_null() => Fault::Failed(text.0),
        _ => too_big(),
    }
}

fn too_big() -> Fault {
    Fault::unsupported("using more than 64 MiB of memory or 1 MiB of stack")
}

struct Sandbox<'js> {
    ctx: Ctx<'js>,
    prelude: Object<'js>,
}

impl<'js> Sandbox<'js> {
    fn new(ctx: &Ctx<'js>, refusal: Rc<RefCell<Option<String>>>) -> Result<Self, Stop> {
        let is_double = Function::new(ctx.clone(), |value: Js<'js>| value.is_float())?;
        let refuse = Function::new(ctx.clone(), move |what: String| {
            refusal.replace(Some(what));
            Err::<(), _>(rquickjs::Error::Unknown)
        })?;
        Ok(Self { ctx: ctx.clone(), prelude: ctx.eval::<Function, _>(PRELUDE)?.call((is_double, refuse))? })
    }

    fn drive(&self, program: &str, host: &mut Host, deadline: Instant) -> Result<Js<'js>, Stop> {
        let generator: Object = self.ctx.eval::<Function, _>(program)?.call((self.prelude.clone(),))?;
        let next: Function = generator.get("next")?;
        let mut answer = Datum::Undefined;
        while Instant::now() <= deadline {
            let step: Object = next.call((This(generator.clone()), self.js(answer)?))?;
            if step.get("done")? {
                return Ok(step.get("value")?);
            }
            answer = self.ask(host, &step.get("value")?)?;
        }
        Err(too_slow().into())
    }

    fn ask(&self, host: &mut Host, question: &Array<'js>) -> Result<Datum, Stop> {
        let datum = |index| self.datum(question.get(index)?);
        let text = |index| question.get::<String>(index);
        let data = |index| {
            question.get::<Vec<Js>>(index)?.into_iter().map(|value| self.datum(value)).collect::<Result<_, Stop>>()
        };
        Ok(match text(0)?.as_str() {
            "read" => host.read(&text(1)?)?.ok_or(Fault::Failed(format!("\"{}\" is not defined", text(1)?)))?,
            "probe" => host.read(&text(1)?)?.unwrap_or(Datum::Undefined),
            "text" => host.text(datum(1)?)?,
            "same" => host.same(datum(1)?, datum(2)?)?,
            "get" => host.get(datum(1)?, datum(2)?)?,
            "call" => host.call(datum(1)?, &text(2)?, data(3)?)?,
            _ => host.call_execution(&text(1)?, data(2)?)?,
        })
    }

    fn datum(&self, value: Js<'js>) -> Result<Datum, Stop> {
        Ok(Datum::Primitive(match value.type_of() {
            Type::Undefined => return Ok(Datum::Undefined),
            Type::Null => Value::Null,
            Type::Bool => Value::Boolean(value.get()?),
            Type::Int => Value::Integer(value.get()?),
            Type::Float => Value::Double(value.get()?),
            Type::String => value.get::<String>()?.into(),
            _ => {
                let handle: Option<usize> = self.prelude.get::<_, Function>("handleOf")?.call((value,))?;
                return Ok(handle.map_or(Datum::Native, |handle| Datum::Java { handle, number: None }));
            }
        }))
    }

    fn js(&self, datum: Datum) -> rquickjs::Result<Js<'js>> {
        let ctx = &self.ctx;
        match datum {
            Datum::Primitive(Value::Boolean(flag)) => flag.into_js(ctx),
            Datum::Primitive(Value::Integer(number)) => Ok(Js::new_int(ctx.clone(), number)),
            Datum::Primitive(Value::Double(number)) => self.prelude.get::<_, Function>("double")?.call((number,)),
            Datum::Primitive(Value::String(text)) => (&*text).into_js(ctx),
            Datum::Primitive(_) => Ok(Js::new_null(ctx.clone())),
            Datum::Java { handle, number } => self.prelude.get::<_, Function>("wrap")?.call((handle, number)),
            Datum::Undefined | Datum::Native => Undefined.into_js(ctx),
        }
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Host(fault)
    }
}

impl From<rquickjs::Error> for Stop {
    fn from(error: rquickjs::Error) -> Self {
        Self::Script(error)
    }
}
