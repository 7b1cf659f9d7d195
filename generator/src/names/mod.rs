//! Hands out names that are unique in a scope, and turns any text into words.

mod words;

use foldhash::{HashMap, HashSet};

pub(crate) use self::words::{
    is_lower_case_words, pascal_case, singular, snake_case, spell_symbols,
};

/// The names taken in one namespace.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    taken: HashSet<String>,
    /// The last number given to each base, so that many clashes take linear time.
    numbers: HashMap<String, usize>,
}

impl Scope {
    pub fn reserving<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            taken: names.into_iter().map(str::to_owned).collect(),
            numbers: HashMap::default(),
        }
    }

    /// Takes `name` if it is free.
    pub fn claim(&mut self, name: &str) -> bool {
        !self.taken.contains(name) && self.taken.insert(name.to_owned())
    }

    /// Takes `base`, or else the first free one of `base2`, `base3`..., with `separator` before the number.
    pub fn numbered(&mut self, base: &str, separator: &str) -> String {
        let mut name = base.to_owned();
        while !self.claim(&name) {
            let number = self.numbers.entry(base.to_owned()).or_insert(1);
            *number += 1;
            name = format!(
                "{}{separator}{number}",
                base.strip_suffix(separator).unwrap_or(base)
            );
        }
        name
    }

    /// An identifier for each `(spelling, identifier wanted)`.
    ///
    /// In a clash, the one that is already spelt that way keeps the name, and the others are numbered in
    /// the order of their spellings. So the order given doesn't matter.
    pub fn identifiers(&mut self, wanted: &[(&str, String)], separator: &str) -> Vec<String> {
        let mut order: Vec<usize> = (0..wanted.len()).collect();
        order.sort_by_key(|&at| (wanted[at].0 != wanted[at].1, wanted[at].0));
        let mut names = vec![String::new(); wanted.len()];
        order.retain(|&at| {
            let is_free = self.claim(&wanted[at].1);
            if is_free {
                names[at].clone_from(&wanted[at].1);
            }
            !is_free
        });
        for at in order {
            names[at] = self.numbered(&wanted[at].1, separator);
        }
        names
    }

    /// A name for each list of candidates, which run from short to specific and are never empty.
    ///
    /// A candidate that several want goes to none of them, since it would describe each as well as the
    /// others. Whoever runs out of candidates has the last one numbered.
    pub fn distinctive(&mut self, candidates: &[Vec<String>]) -> Vec<String> {
        let mut names = vec![String::new(); candidates.len()];
        let mut waiting: Vec<usize> = (0..candidates.len()).collect();
        for round in 0..candidates.iter().map(Vec::len).max().unwrap_or(0) {
            let wish = |at: usize| &candidates[at][round.min(candidates[at].len() - 1)];
            let mut demand: HashMap<&str, usize> = HashMap::default();
            for &at in &waiting {
                *demand.entry(wish(at)).or_default() += 1;
            }
            waiting.retain(|&at| {
                let is_won = demand[wish(at).as_str()] == 1 && self.claim(wish(at));
                if is_won {
                    names[at].clone_from(wish(at));
                }
                !is_won
            });
        }
        for at in waiting {
            names[at] = self.numbered(&candidates[at][candidates[at].len() - 1], "");
        }
        names
    }
}
