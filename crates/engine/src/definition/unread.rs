use super::{Bound, Model};
use crate::Dialect;

pub fn read(_source: &[u8], _dialect: Dialect, _bound: &dyn Bound) -> Model {
    Model::default()
}
