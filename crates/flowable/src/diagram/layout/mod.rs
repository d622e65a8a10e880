//! Lays out a process that has no drawing of its own, from left to right.
//!
//! [`graph`] gives each node a column. The longest path becomes the top row. Going back from its end, each branch then
//! gets a level below the [`skyline`] of all that is there, so that inner branches lie inside outer ones. Lines run
//! along those levels and between [`columns`], and so never through a node.

mod block;
mod columns;
mod graph;
mod rows;
mod skyline;

use self::graph::Graph;
use super::outline::Scope;
use super::picture::Picture;

pub fn arrange(scope: &Scope) -> Picture {
    Picture::stacked(Graph::parts(scope).iter().map(rows::place))
}
