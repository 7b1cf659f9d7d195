//! Pairs what has vanished with what has appeared, where one is plainly the other.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::closest;
use crate::names::snake_case;

/// What a tool or a field is recognised by.
pub struct Features<'a, Form> {
    pub name: &'a str,
    pub description: Vec<String>,
    /// What it takes or holds.
    pub form: Form,
}

/// The new name for each old one that has one.
pub fn renames<'a, Form: Ord>(
    gone: &[Features<'a, Form>],
    new: &[Features<'a, Form>],
) -> BTreeMap<&'a str, &'a str> {
    let mut pairing = Pairing {
        gone,
        new,
        found: BTreeMap::new(),
    };
    pairing.pair_by(|it| words(it.name), |_, _| true);
    pairing.pair_by(|it| (&it.form, &it.description), |_, _| true);
    pairing.pair_by(|it| &it.form, are_related);
    pairing.pair_by(|it| &it.description, are_related);
    pairing.found
}

struct Pairing<'f, 'a, Form> {
    gone: &'f [Features<'a, Form>],
    new: &'f [Features<'a, Form>],
    found: BTreeMap<&'a str, &'a str>,
}

impl<'f, 'a, Form> Pairing<'f, 'a, Form> {
    /// Pairs those that are left and are alone on each side with their key, if their names pass.
    fn pair_by<Key: Ord>(
        &mut self,
        key: impl Fn(&'f Features<'a, Form>) -> Key,
        names_pass: fn(&str, &str) -> bool,
    ) {
        let taken: BTreeSet<&str> = self.found.values().copied().collect();
        let mut groups: BTreeMap<Key, (Vec<&str>, Vec<&str>)> = BTreeMap::new();
        for one in self
            .gone
            .iter()
            .filter(|it| !self.found.contains_key(it.name))
        {
            groups.entry(key(one)).or_default().0.push(one.name);
        }
        for one in self.new.iter().filter(|it| !taken.contains(it.name)) {
            groups.entry(key(one)).or_default().1.push(one.name);
        }
        for (gone, new) in groups.values() {
            if let (&[gone], &[new]) = (&gone[..], &new[..])
                && names_pass(gone, new)
            {
                self.found.insert(gone, new);
            }
        }
    }
}

/// A name's words, whatever its case, and their order.
fn words(name: &str) -> BTreeSet<String> {
    let snake = snake_case(name);
    let words = snake.split('_').filter(|word| !word.is_empty());
    let words: BTreeSet<String> = words.map(str::to_owned).collect();
    if words.is_empty() {
        [name.to_owned()].into()
    } else {
        words
    }
}

/// Whether one name only adds words to the other, or is nearly spelt like it.
fn are_related(one: &str, other: &str) -> bool {
    let (own, theirs) = (words(one), words(other));
    if own.is_subset(&theirs) || theirs.is_subset(&own) {
        return true;
    }
    // A long prefix that they share, such as their server's, doesn't make them alike.
    let [own, theirs] = [&own - &theirs, &theirs - &own].map(String::from_iter);
    // Short words, such as `get` and `set`, differ by a letter and aren't alike.
    own.len() > 3 && closest(&own, [theirs.as_str()]).is_some()
}
