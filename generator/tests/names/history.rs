//! Over random histories of a server, no name or position changes its meaning.

use std::collections::{BTreeMap, BTreeSet};

use protoagent_generator::internal::Tool;

use crate::changes::Server;
use crate::meanings::{self, Meanings};
use crate::pulling::{pull, read};
use crate::support::{Generated, Names, unlocked};

const SEEDS: u64 = 16;
const RELEASES: usize = 8;

/// What is generated for each release of a server.
fn releases(seed: u64, has_names_file: bool) -> Vec<Generated> {
    let mut server = Server::new(seed);
    let mut names = Names::default();
    let mut all = Vec::new();
    for _ in 0..RELEASES {
        if !has_names_file {
            names = Names::default();
        }
        let generated = names.generate(&server.definitions());
        let mut again = names.clone();
        let same = again.generate(&server.definitions());
        assert!(again.0 == names.0, "seed {seed}:\n{}\n{}", names.0, again.0);
        assert_eq!(same.python, generated.python, "seed {seed}");
        assert_eq!(same.rust, generated.rust, "seed {seed}");
        assert_eq!((&*generated.faults, &*same.faults), ("", ""), "seed {seed}");
        all.push(generated);
        for _ in 0..3 {
            server.change();
        }
    }
    all
}

/// Each way in which a name or a position came to mean something else, or was lost.
fn breaches(history: &[Meanings], generated: &[Generated]) -> Vec<String> {
    let mut found = Vec::new();
    let mut fixed = BTreeMap::new();
    let mut ever: BTreeMap<&String, BTreeSet<&String>> = BTreeMap::new();
    for (release, now) in history.iter().enumerate() {
        for (what, meaning) in &now.fixed {
            let old = fixed.entry(what).or_insert(meaning);
            if *old != meaning {
                found.push(format!("{release}: {what} was {old}, and is {meaning}"));
            }
        }
        for (name, places) in &now.types {
            let known = ever.entry(name).or_default();
            let is_known = |place: &String| known.iter().any(|old| same_position(old, place));
            if !known.is_empty() && !places.is_empty() && !places.iter().any(is_known) {
                found.push(format!(
                    "{release}: {name} was {known:?}, and is {places:?}"
                ));
            }
            known.extend(places);
        }
    }
    for (release, pair) in history.windows(2).enumerate() {
        let remaining: BTreeSet<_> = pair[1].types.values().flatten().collect();
        for (name, places) in &pair[0].types {
            let all_remain = !places.is_empty() && places.iter().all(|one| remaining.contains(one));
            // These go back to the union, or to the tool, that had them before.
            let is_on_loan = history[..release]
                .iter()
                .any(|one| one.types.get(name).is_some_and(BTreeSet::is_empty))
                || generated[release + 1]
                    .warnings
                    .contains(&format!("`{name}` stays with"));
            let has_moved = |now: &BTreeSet<_>| now.is_disjoint(places) && !is_on_loan;
            if all_remain && pair[1].types.get(name).is_none_or(has_moved) {
                found.push(format!(
                    "{}: {name} no longer names {places:?}",
                    release + 1
                ));
            }
        }
    }
    found
}

/// A name stays with its place when that turns into a list, or back.
fn same_position(one: &str, other: &str) -> bool {
    one.trim_end_matches("/*") == other.trim_end_matches("/*")
}

/// The breaches in each seed's history, in Python and in Rust.
fn all_breaches(has_names_file: bool) -> Vec<[Vec<String>; 2]> {
    let histories: Vec<_> = (0..SEEDS)
        .map(|seed| releases(seed, has_names_file))
        .collect();
    let stubs: Vec<_> = histories.iter().flatten().map(|one| &*one.python).collect();
    let python = meanings::of_stubs(&stubs);
    let mut all = Vec::new();
    for (history, python) in histories.iter().zip(python.chunks(RELEASES)) {
        let rust: Vec<_> = history
            .iter()
            .map(|one| meanings::of_bindings(&one.rust))
            .collect();
        all.push([breaches(python, history), breaches(&rust, history)]);
    }
    all
}

#[test]
fn with_a_names_file_no_name_changes_its_meaning() {
    let all = all_breaches(true).into_iter().enumerate();
    let broken: Vec<_> = all
        .filter(|(_, found)| !found.concat().is_empty())
        .collect();
    assert!(broken.is_empty(), "by seed: {broken:#?}");
}

#[test]
fn without_one_the_same_changes_move_names_in_both_languages() {
    let all = all_breaches(false);
    let broken = all
        .iter()
        .filter(|found| found.iter().all(|one| !one.is_empty()));
    assert!(broken.count() as u64 > SEEDS / 2);
}

#[test]
fn any_pulled_selection_has_the_live_names() {
    for seed in 0..4 * SEEDS {
        let mut server = Server::new(seed);
        for _ in 0..20 {
            server.change();
        }
        let tools = server.definitions();
        let left_out = &tools[seed as usize % tools.len()].name;
        let selected = |tool: &Tool| tool.definition().name != *left_out;
        let live = Names::default().generate_some(&tools, &selected);
        let saved = unlocked(&read(&pull(&tools, &selected)));
        assert_eq!(saved.rust, live.rust, "seed {seed}");
        assert_eq!(saved.python, live.python, "seed {seed}");
    }
}
