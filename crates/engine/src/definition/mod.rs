#[derive(Debug)]
pub struct Definition {}
