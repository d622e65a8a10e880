#[derive(Debug)]
pub struct Expression;
