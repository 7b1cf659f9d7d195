//! The shortest way from an operation's schema to a component.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;

use super::rebased::{Rebased, Use};
use crate::drift::place::Path;

/// Each use of a component by another, with that other's key.
pub struct Users<'a>(HashMap<&'a str, Vec<(&'a str, &'a Use<'a>)>>);

/// The ways to one component.
pub struct Routes<'a> {
    goal: &'a str,
    /// For each component that leads there: how many steps it takes, and the first use on the way.
    next: HashMap<&'a str, (usize, &'a Use<'a>)>,
}

impl<'a> Users<'a> {
    pub fn new(components: &'a BTreeMap<&'a str, Rebased<'a>>) -> Self {
        let mut users: HashMap<_, Vec<_>> = HashMap::default();
        for (key, component) in components {
            for one in &component.uses {
                users.entry(one.key).or_default().push((*key, one));
            }
        }
        Self(users)
    }

    pub fn routes_to(&self, goal: &'a str) -> Routes<'a> {
        let users_of = |key| self.0.get(key).into_iter().flatten();
        let mut routes = Routes {
            goal,
            next: HashMap::default(),
        };
        let mut pending: VecDeque<_> = users_of(goal).filter(|(_, it)| it.is_rebased).collect();
        while let Some(&(user, one)) = pending.pop_front() {
            if !routes.next.contains_key(user)
                && let Some(length) = routes.length(one)
            {
                routes.next.insert(user, (length, one));
                pending.extend(users_of(user));
            }
        }
        routes
    }
}

impl<'a> Routes<'a> {
    pub fn shortest_from(&self, schema: &'a Rebased<'a>) -> Option<Path<'a>> {
        let ways = schema
            .uses
            .iter()
            .filter_map(|one| Some((self.length(one)?, one)));
        let (_, mut one) = ways.min_by_key(|(length, _)| *length)?;
        let mut path = one.path.clone();
        while !self.arrives(one) {
            one = self.next[one.key].1;
            path.extend(&one.path);
        }
        Some(path)
    }

    /// Any other use of the goal was compared with its user.
    fn arrives(&self, one: &Use) -> bool {
        one.key == self.goal && one.is_rebased
    }

    fn length(&self, one: &Use) -> Option<usize> {
        let rest = if self.arrives(one) {
            0
        } else {
            self.next.get(one.key)?.0
        };
        Some(one.path.len() + rest)
    }
}
