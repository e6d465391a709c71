//! The `when` and `unless` of a project, case, step or test command, kept until they are decided.

use super::{tree::Node, view::View, vocabulary::CONDITION};

#[derive(Clone, Debug, Default)]
pub struct Guard {
    when: Option<Node>,
    unless: Option<Node>,
}

impl Guard {
    pub fn of(table: View) -> Self {
        Self {
            when: table.get("when").map(|condition| condition.node.clone()),
            unless: table.get("unless").map(|condition| condition.node.clone()),
        }
    }

    pub fn when(&self) -> Option<View<'_>> {
        self.when.as_ref().map(|node| View::new(node, CONDITION))
    }

    pub fn unless(&self) -> Option<View<'_>> {
        self.unless.as_ref().map(|node| View::new(node, CONDITION))
    }

    pub fn asks_for_compiler(&self) -> bool {
        self.when().into_iter().chain(self.unless()).any(|condition| condition.has("compiler"))
    }
}
