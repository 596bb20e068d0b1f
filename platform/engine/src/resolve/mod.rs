//! What each variable, field, parameter and result may refer to, and so what each call may reach.
//!
//! Every function is run alone, without data, and what it stores and passes goes to the [`Table`].
//! A function runs again when something that it read has grown, until nothing does. The same table
//! later holds the untrusted data that functions share.

mod graph;
mod table;
mod view;

pub(crate) use graph::{CallGraph, Edge, Standing, by_imports};
pub(crate) use table::{Cell, Growth, Table, Write};
pub(crate) use view::{Context, Phase, Summaries, View};
