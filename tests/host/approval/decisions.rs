//! Who is asked about what, and what each answer covers.

use std::time::Duration;

use protoagent_tools::Approval::{Approved, Declined, Expired};
use protoagent_tools::{
    Decision, ErrorKind, EventKind, HostErrorKind, PolicyVerdict, RateLimit, RunOptions,
};
use serde_json::json;

use super::{Asked, approvals, asking};
use crate::tools::{ATTEMPT, Rig};

/// Calls `count` from 30 threads at once, and prints how many calls were made.
const TOGETHER: &str = "\
import threading
barrier, made = threading.Barrier(30), []
def work(n):
    barrier.wait()
    try: made.append(count(n))
    except ToolBlockedError: pass
threads = [threading.Thread(target=work, args=(n,)) for n in range(30)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(len(made))";

fn yes_below_five(question: &protoagent_tools::Question) -> Option<Decision> {
    Some(match question.call.arguments["n"].as_i64() {
        Some(..5) => Decision::Yes,
        _ => Decision::No,
    })
}

#[tokio::test]
async fn a_yes_covers_one_call_and_the_script_goes_on_from_that_line() {
    let rig = asking(|_| {});
    let asked = Asked::by(&rig, yes_below_five);
    let script = "echo()\nfor n in 1, 1, 9: attempt(lambda: count(n))";
    assert_eq!(rig.printed(script).await, "done\ndone\nToolBlockedError");
    assert_eq!(rig.reached(), ["echo", "count", "count"]);
    let expected = [None, Some(Approved), Some(Approved), Some(Declined)];
    assert_eq!(approvals(&rig), expected);
    assert!(
        asked.questions()[2]
            .text()
            .contains("count {\n      \"n\": 9\n")
    );
}

#[tokio::test]
async fn a_direct_call_is_asked_about_too_and_a_run_can_have_its_own_approver() {
    let rig = asking(|_| {});
    Asked::by(&rig, yes_below_five);
    let (usual, large) = (RunOptions::default(), json!({"n": 9}));
    let refusal = rig.host.call("count", large.clone(), &usual).await;
    assert_eq!(refusal.unwrap_err().kind(), ErrorKind::Blocked);

    let lenient = RunOptions::default().approver(async |_| Decision::Yes);
    assert!(rig.host.call("count", large, &lenient).await.is_ok());
    assert_eq!(approvals(&rig), [Some(Declined), Some(Approved)]);
}

#[tokio::test]
async fn with_nobody_to_ask_it_is_refused_and_the_model_is_told_though_the_script_hides_it() {
    let rig = asking(|_| {});
    let outcome = rig
        .host
        .run("try: count(1)\nexcept Exception: print('all done')");
    let said = outcome.await.unwrap().for_model();
    assert!(
        said.contains(
            "A call was not made: `count` needs a person's approval, and there is nobody to ask"
        ),
        "{said}"
    );
    assert!(rig.reached().is_empty());
    assert_eq!(approvals(&rig), [None]);
}

#[tokio::test]
async fn nobody_is_asked_about_a_call_that_would_be_refused_anyway() {
    let rig = asking(|settings| {
        settings.ask.extend(["fail".into(), "echo".into()]);
        settings.deny.push("fail".into());
        let once = RateLimit::new(1, Duration::from_secs(3600));
        settings.rate_limits.insert("count".into(), once);
    });
    rig.host.set_policy(async |call| match call.tool.as_str() {
        "echo" => Err("no".into()),
        _ => Ok(()),
    });
    let asked = Asked::by(&rig, yes_below_five);
    let script = "for action in (lambda: tools('fail'), echo, lambda: count('x'), lambda: count(9), lambda: count(1), lambda: count(2)):\n    attempt(action)";
    let blocked = "ToolBlockedError";
    let expected = [
        blocked,
        blocked,
        "ToolArgumentError",
        blocked,
        "done",
        blocked,
    ];
    assert_eq!(rig.printed(script).await, expected.join("\n"));
    assert_eq!(asked.questions().len(), 2);
}

#[tokio::test]
async fn the_policy_hook_can_leave_a_call_to_a_person_but_cannot_spare_one_that_ask_names() {
    let rig = asking(|_| {});
    rig.host
        .set_asking_policy(async |call| match call.arguments["risky"].as_bool() {
            Some(true) => PolicyVerdict::Ask,
            _ => PolicyVerdict::Allow,
        });
    Asked::by(&rig, |_| Some(Decision::Yes));
    rig.printed("echo(); echo(risky=True); count(1)").await;
    assert_eq!(approvals(&rig), [None, Some(Approved), Some(Approved)]);
}

#[tokio::test]
async fn a_yes_for_the_run_covers_that_tool_and_ends_with_the_run_even_in_a_session() {
    let rig = asking(|settings| settings.ask.push("echo".into()));
    let asked = Asked::by(&rig, |_| Some(Decision::YesForRun));
    let session = rig.host.session();
    for script in ["count(1); count(2); echo()", "count(3)"] {
        assert!(session.run(script).await.unwrap().ok);
    }
    let questions = asked.questions();
    let tools: Vec<_> = questions.iter().map(|each| &each.call.tool).collect();
    assert_eq!(tools, ["count", "echo", "count"]);
    assert_eq!(approvals(&rig), [Some(Approved); 4]);
}

#[tokio::test]
async fn one_answer_can_cover_the_calls_that_wait_together_and_only_those_shown() {
    for (decision, made) in [(Decision::YesToAll, "30"), (Decision::NoToAll, "0")] {
        let rig = asking(|_| {});
        let asked = Asked::by(&rig, move |_| Some(decision));
        assert_eq!(rig.printed(TOGETHER).await, made);
        let questions = asked.questions();
        let text: String = questions.iter().map(|each| each.text_for_all()).collect();
        assert_eq!(text.matches("count {").count(), 30, "{text}");
        assert!(questions.len() < 10, "{text}");
    }
}

#[tokio::test]
async fn calls_that_wait_together_can_also_be_answered_one_by_one() {
    let rig = asking(|_| {});
    let asked = Asked::by(&rig, yes_below_five);
    assert_eq!(rig.printed(TOGETHER).await, "5");
    assert_eq!(asked.questions().len(), 30);
}

#[tokio::test]
async fn an_unanswered_question_expires_and_after_two_no_more_are_asked() {
    let rig = asking(|settings| settings.approval_timeout = Some(Duration::from_millis(50)));
    let asked = Asked::by(&rig, |_| None);
    let printed = rig
        .printed("for n in range(5): attempt(lambda: count(n))")
        .await;
    assert_eq!(printed, ["ToolBlockedError"; 5].join("\n"));
    assert_eq!(approvals(&rig), [Some(Expired); 5]);
    assert_eq!(asked.questions().len(), 2);
}

#[tokio::test]
async fn arguments_too_long_to_show_and_an_approver_that_panics_refuse_the_call() {
    let rig = Rig::new(|settings| settings.ask.push("echo".into()));
    Asked::by(&rig, |_| panic!("an approver's bug"));
    let script = format!("{ATTEMPT}attempt(lambda: echo(text='x' * 2**20)); attempt(echo)");
    let said = rig.host.run(&script).await.unwrap().for_model();
    assert!(
        said.contains("over the 1 MiB that a question can show"),
        "{said}"
    );
    assert!(
        said.contains("asking failed: the approver panicked"),
        "{said}"
    );
    assert!(rig.reached().is_empty());
}

#[tokio::test]
async fn a_run_that_is_cancelled_in_mid_question_makes_no_call_and_keeps_its_session() {
    let rig = asking(|_| {});
    let (asked, mut is_asked) = tokio::sync::watch::channel(false);
    let options = RunOptions::default()
        .approver(move |_| {
            asked.send_replace(true);
            std::future::pending()
        })
        .cancel_on(async move { _ = is_asked.wait_for(|yes| *yes).await });
    let (sender, events) = std::sync::mpsc::channel();
    let options = options.on_event(move |event| sender.send(event.kind.clone()).unwrap());

    let session = rig.host.session();
    let outcome = session.run_with("x = 7\ncount(1)", &options).await.unwrap();
    assert!(outcome.cancelled && !outcome.state_lost, "{outcome:?}");
    assert_eq!(session.run("x").await.unwrap().value, Some(7.into()));
    assert!(rig.reached().is_empty());
    assert!(
        events
            .try_iter()
            .any(|kind| matches!(kind, EventKind::CallEnded { success: false, .. }))
    );
}

#[tokio::test]
async fn a_misspelt_name_is_an_error_and_a_known_one_is_told_to_the_operator_and_the_model() {
    let misspelt = Rig::new(|settings| settings.ask.push("cuont".into()));
    let error = misspelt.host.run("").await.unwrap_err();
    assert_eq!(error.kind(), HostErrorKind::Settings);
    assert!(
        error.to_string().contains("can't ask about `cuont`"),
        "{error}"
    );

    let host = asking(|_| {}).host;
    let tools = host.tools().await.unwrap();
    assert!(tools.iter().all(|tool| tool.asks == (tool.name == "count")));
    let offered = host.model_tools(&RunOptions::default()).await.unwrap();
    assert!(
        offered[0]
            .description
            .contains("asked about each call of count,")
    );
}
