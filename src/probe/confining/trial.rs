//! One probe: the same attempts with and without the sandbox, and the verdicts that follow.

use std::fmt::Display;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::attempts::{ATTEMPTS, Attempt, Evidence};
use super::subject::{Subject, Task};
use super::targets::Stage;
use crate::Error;
use crate::sandbox::probing::Verdict;
use crate::sandbox::{Excess, Findings, GroupGuard, Phase, SandboxPolicy};

const SECONDS_ALLOWED: u32 = 30;

type MakePolicy = fn(&Stage) -> Result<Option<SandboxPolicy>, Error>;

/// Gives every protection a verdict.
pub(super) async fn run() -> Findings {
    run_under(|stage| stage.policy().map(Some)).await
}

async fn run_under(policy: MakePolicy) -> Findings {
    let mut findings = Findings::of_missing_features();
    let questions = findings.open_questions();
    if questions.is_empty() {
        return findings;
    }
    let verdicts = tokio::select! {
        verdicts = verdicts(&questions, policy) => verdicts,
        () = out_of_time() => Err(io::Error::other("it ran out of time")),
    };
    match verdicts {
        Ok(verdicts) => {
            for (protection, verdict) in questions.into_iter().zip(verdicts) {
                findings.add(protection, verdict);
            }
            findings
        }
        Err(cause) => unfinished(findings, &cause),
    }
}

/// The findings of a probe that `cause` stopped.
pub(super) fn unfinished(mut findings: Findings, cause: &dyn Display) -> Findings {
    for protection in findings.open_questions() {
        findings.add(protection, stopped_by(cause));
    }
    findings
}

/// Counts seconds one by one, so that a host which was stopped meanwhile loses only one.
async fn out_of_time() {
    for _ in 0..SECONDS_ALLOWED {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// The subjects take turns, so that the probe needs only one process more than a run.
async fn verdicts(questions: &[&str], policy: MakePolicy) -> io::Result<Vec<Verdict>> {
    let mut stage = Stage::new().map_err(io::Error::other)?;
    let mut other_process = Subject::start(None, None)?;
    let is_asked = |attempt: &&Attempt| questions.contains(&attempt.protection);
    let task = Task {
        attempts: ATTEMPTS.iter().filter(is_asked).collect(),
        targets: Arc::new(stage.targets(other_process.id()?)?),
    };
    let policy = || policy(&stage).map_err(io::Error::other);

    // The confined one goes first, since the other changes the files.
    let mut confined = Subject::start(policy()?, Some(task.clone()))?;
    let with_sandbox = confined.results(task.attempts.len()).await?;
    let has_outlived = questions.contains(&"descendants") && outlives_host(&mut confined).await?;
    confined.end().await;
    let mut unconfined = Subject::start(None, Some(task.clone()))?;
    let without_sandbox = unconfined.results(task.attempts.len()).await?;
    // Had it died, the attempts on it would have failed for that reason.
    other_process.answer().await?;
    tokio::join!(unconfined.end(), other_process.end());

    let results = with_sandbox.into_iter().zip(without_sandbox);
    let mut evidence = Vec::new();
    for (attempt, (with, without)) in task.attempts.iter().zip(results) {
        evidence.push((*attempt, attempt.evidence(with, without)));
    }
    let mut verdicts = Vec::new();
    for protection in questions {
        verdicts.push(match (weigh(protection, &evidence), *protection) {
            (Verdict::Holds, "descendants") if has_outlived => {
                // The embedding program may have forked just then, and its child kept that one alive.
                if outlives_host(&mut Subject::start(policy()?, None)?).await? {
                    could("outlive its host")
                } else {
                    Verdict::Holds
                }
            }
            (Verdict::Holds, "memory_and_file_size") => {
                let verdict = is_killed_for_its_memory(policy()?).await;
                verdict.unwrap_or_else(|cause| stopped_by(&cause))
            }
            (verdict, _) => verdict,
        });
    }
    Ok(verdicts)
}

/// A protection holds if an attempt speaks for it, and none is against it or spoiled.
fn weigh(protection: &str, evidence: &[(&Attempt, Evidence)]) -> Verdict {
    let mut is_shown = false;
    let mut doubt = None;
    for (attempt, evidence) in evidence {
        let action = attempt.action;
        match evidence {
            _ if attempt.protection != protection => {}
            Evidence::Against => return could(action),
            Evidence::For => is_shown = true,
            Evidence::Neither => {}
            Evidence::Spoiled(error) => {
                doubt.get_or_insert(format!("the probe's attempt to {action} failed: {error}"));
            }
        }
    }
    match doubt {
        Some(reason) => Verdict::Unknown(reason),
        None if is_shown => Verdict::Holds,
        None => Verdict::Unknown(format!(
            "the probe's attempts on `{protection}` fail without the sandbox too"
        )),
    }
}

fn could(action: &str) -> Verdict {
    Verdict::Lacking(format!("in the probe, a confined process could {action}"))
}

fn stopped_by(cause: &dyn Display) -> Verdict {
    Verdict::Unknown(format!("the sandbox's probe couldn't finish: {cause}"))
}

/// Dropping a guard closes what the host's death would, and sends no signal of its own.
async fn outlives_host(subject: &mut Subject) -> io::Result<bool> {
    subject.answer().await?;
    subject.guard = None;
    Ok(!subject.dies().await)
}

/// A copy of the host is far past the probe's limit on memory as soon as it exists.
async fn is_killed_for_its_memory(policy: Option<SandboxPolicy>) -> io::Result<Verdict> {
    let mut subject = Subject::start(policy, None)?;
    subject.answer().await?;
    if let Some(guard) = &subject.guard {
        guard.enter(Phase::Probed);
    }
    let has_died = subject.dies().await;
    let excess = subject.guard.as_ref().and_then(GroupGuard::excess);
    subject.end().await;
    match excess {
        Some(Excess::Memory { .. } | Excess::Uncountable) if has_died => Ok(Verdict::Holds),
        // Files are counted only once memory has been found within its limit.
        Some(_) => Ok(could("stay over its run's limit on memory")),
        // A count fails while the host is short of descriptors.
        None => Err(io::Error::other("its process's memory wasn't counted")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holding(findings: &Findings) -> Vec<&str> {
        let holding = findings.each().filter(|(_, reason)| reason.is_none());
        holding.map(|(protection, _)| protection).collect()
    }

    #[tokio::test]
    async fn all_that_the_platform_claims_is_shown() {
        let findings = run().await;
        let claimed = Findings::of_missing_features().open_questions();
        assert_eq!(holding(&findings), claimed, "{findings:?}");
        assert!(claimed.contains(&"files") && findings.are_settled());
    }

    #[tokio::test]
    async fn an_unconfined_probe_shows_nothing() {
        let findings = run_under(|_| Ok(None)).await;
        assert_eq!(holding(&findings), [""; 0]);
        assert!(findings.are_settled(), "{findings:?}");
    }

    /// Otherwise an attempt could be refused for ever, and seem to guard something.
    #[tokio::test]
    async fn every_attempt_succeeds_without_the_sandbox() {
        let mut stage = Stage::new().unwrap();
        let other_process = Subject::start(None, None).unwrap();
        let task = Task {
            attempts: ATTEMPTS.iter().collect(),
            targets: Arc::new(stage.targets(other_process.id().unwrap()).unwrap()),
        };
        let mut subject = Subject::start(None, Some(task)).unwrap();
        let results = subject.results(ATTEMPTS.len()).await.unwrap();
        for (attempt, result) in ATTEMPTS.iter().zip(results) {
            // Yama lets only root trace a sibling.
            let needs_root = attempt.action == "look inside another process";
            if !needs_root || rustix::process::geteuid().is_root() {
                assert_eq!(result, Ok(()), "{}", attempt.action);
            }
        }
    }

    #[tokio::test]
    async fn a_hole_costs_its_own_protection_alone() {
        let all = holding(&run().await).join(" ");
        let with_network: MakePolicy = |stage| {
            let mut policy = stage.policy()?;
            policy.network = true;
            Ok(Some(policy))
        };
        let with_more_to_read: MakePolicy = |stage| {
            let mut policy = stage.policy()?;
            policy.read.push(policy.read[0].with_file_name("outside"));
            Ok(Some(policy))
        };
        for (policy, lost) in [(with_network, " sockets"), (with_more_to_read, "files ")] {
            let findings = run_under(policy).await;
            assert_eq!(holding(&findings).join(" "), all.replace(lost, ""));
        }
    }

    #[tokio::test]
    async fn a_sandbox_that_refuses_everything_shows_nothing_of_files() {
        let findings = run_under(|stage| {
            let mut policy = stage.policy()?;
            policy.read.clear();
            Ok(Some(policy))
        });
        let findings = findings.await;
        assert!(!holding(&findings).contains(&"files") && findings.may_change("files"));
    }
}
