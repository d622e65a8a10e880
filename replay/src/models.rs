//! The model files that a replay is given.

use std::collections::BTreeMap;

use flowshift_shadow::{Catalog, IgnoreRule, Platform, Trial};

use crate::Error;

/// For a recording they take the place of the recorded models on the native side. For a capture they are the only ones.
#[derive(Clone, Default)]
pub struct Models {
    by_key: BTreeMap<String, Trial>,
    /// The Flowable that a capture was made in front of.
    pub platform: Platform,
}

impl Models {
    /// Adds every process of a file.
    pub fn add_file(&mut self, file: &Trial) -> Result<(), Error> {
        file.keys()?.into_iter().try_for_each(|key| self.add(key, file.clone()))
    }

    pub fn add(&mut self, key: String, file: Trial) -> Result<(), Error> {
        match self.by_key.get(&key) {
            Some(other) if other.xml != file.xml => {
                Err(Error::Other(format!("both {} and {} define the process '{key}'", other.label, file.label)))
            }
            _ => {
                self.by_key.insert(key, file);
                Ok(())
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_key.is_empty()
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Trial> {
        self.by_key.get(key)
    }

    pub fn catalog(&self, ignored: Vec<IgnoreRule>) -> Catalog {
        Catalog::new(self.by_key.clone(), ignored)
    }
}
