use crate::{Command, Context, Error, Outcome, Tree};

/// Runs a command until every token waits. The work stays uncommitted; after an error the tree is as it was.
pub fn apply(_tree: &mut Tree, _command: &Command, _context: &Context<'_>) -> Result<Outcome, Error> {
    Err(Error::Unsupported("no command is implemented".into()))
}
