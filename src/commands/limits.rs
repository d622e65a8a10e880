//! The flags that limit what is let in, for the commands that read models.

use clap::builder::RangedU64ValueParser;
use flowshift_engine::Limits;

#[derive(clap::Args)]
pub struct LimitArgs {
    /// The largest model
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().model_bytes)]
    #[arg(value_parser = up_to(Limits::CEILINGS.model_bytes))]
    max_model_bytes: usize,

    /// How deep XML, an expression, a script or a variable's value may nest
    #[arg(long, value_name = "LEVELS", default_value_t = Limits::default().nesting)]
    #[arg(value_parser = up_to(Limits::CEILINGS.nesting))]
    max_nesting: usize,

    /// The longest expression or script
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().expression_bytes)]
    #[arg(value_parser = up_to(Limits::CEILINGS.expression_bytes))]
    max_expression_bytes: usize,
}

impl LimitArgs {
    pub fn limits(&self) -> Limits {
        Limits {
            model_bytes: self.max_model_bytes,
            nesting: self.max_nesting,
            expression_bytes: self.max_expression_bytes,
            ..Limits::default()
        }
    }
}

fn up_to(ceiling: usize) -> RangedU64ValueParser<usize> {
    (1..=ceiling as u64).into()
}
