//! The mix of scenarios, and what playing one gives.

use std::time::Duration;

use crate::fixture::Hosts;
use crate::scenarios::{self, Scenario};
use crate::sessions::{self, SessionScenario};

#[derive(Clone, Copy)]
pub enum Kind {
    OneRun(Scenario),
    Session(SessionScenario),
}

/// A call as its audit row must show it. Success is unknown where a run was ended at random.
pub type Made = (String, Option<bool>);

#[derive(Default)]
pub struct Played {
    pub runs: usize,
    pub sessions: usize,
    pub calls: Vec<Made>,
    /// What was wrong, if anything was.
    pub fault: Option<String>,
}

impl Kind {
    pub fn name(&self) -> String {
        match self {
            Self::OneRun(scenario) => scenario.name.to_owned(),
            Self::Session(scenario) => scenario.name(),
        }
    }

    pub async fn play(&self, hosts: &Hosts, mark: &str, delay: Duration) -> Played {
        let mut played = match self {
            Self::OneRun(scenario) => scenario.play(&hosts.main, mark, delay).await,
            Self::Session(scenario) => scenario.play(hosts, mark, delay).await,
        };
        if let Some(fault) = &mut played.fault {
            *fault = format!("{mark} ({}): {fault}", self.name());
        }
        played
    }
}

/// The mix, shuffled a deck at a time, so that each part of the soak has every kind.
pub fn deal(count: usize, random: &mut fastrand::Rng) -> Vec<Kind> {
    let mut deck = Vec::new();
    for scenario in scenarios::all() {
        deck.extend(std::iter::repeat_n(Kind::OneRun(scenario), scenario.weight));
    }
    deck.extend(sessions::all().into_iter().map(Kind::Session));
    let shuffled = std::iter::repeat_with(|| {
        random.shuffle(&mut deck);
        deck.clone()
    });
    shuffled.flatten().take(count).collect()
}
