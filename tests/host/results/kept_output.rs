//! Output that is cut, and `read_output`.

use protoagent_tools::RunOptions;

use crate::tools::Rig;

/// The call that the notice of a cut spells.
fn spelt_call(text: &str) -> &str {
    let call = regex_lite::Regex::new(r"read_output\([^)]*\)").unwrap();
    call.find(text).unwrap_or_else(|| panic!("{text}")).as_str()
}

#[tokio::test]
async fn a_cut_falls_at_line_ends_and_the_whole_can_be_read_by_its_caller_alone() {
    let rig = Rig::plain();
    let ann = RunOptions::default().session_id("ann");
    let script =
        "import sys\nfor n in range(1, 5001): print('row', n); print('é', n, file=sys.stderr)";
    let short = ann.clone().output_truncate(40);
    let outcome = rig.host.run_with(script, &short).await.unwrap();
    let (stdout, stderr) = (spelt_call(&outcome.stdout), spelt_call(&outcome.stderr));
    assert_eq!(
        outcome.stdout,
        format!(
            "row 1\nrow 2\nrow 3\n[... 43857 bytes left out, lines 4 to 4998. In a script, {stdout} \
             gives all of this output as a str, to search or slice ...]\nrow 4999\nrow 5000\n"
        )
    );

    let script = format!("print({stdout}.splitlines()[2499], {stderr}.splitlines()[2499])");
    let read = rig.host.run_with(&script, &ann).await.unwrap();
    assert_eq!((&*read.stdout, read.calls.len()), ("row 2500 é 2500\n", 0));
    for other in [
        RunOptions::default().session_id("bob"),
        RunOptions::default(),
    ] {
        let refused = rig.host.run_with(&script, &other).await.unwrap();
        assert!(refused.stderr.contains("there is no output with that id"));
    }
}

#[tokio::test]
async fn output_that_is_read_and_cut_again_can_be_read_again() {
    let rig = Rig::plain();
    let first = rig.printed("print('a\\n' * 9000)").await;
    let second = rig
        .printed(&format!("print({}[:8000])", spelt_call(&first)))
        .await;
    assert_eq!(
        rig.printed(&format!("len({})", spelt_call(&second))).await,
        "8001"
    );
}

#[tokio::test]
async fn the_notice_says_when_not_all_is_kept() {
    let rig = Rig::plain();
    let cut = rig.printed("print('a' * (9 << 20))").await;
    assert!(cut.contains("gives the first 8 MiB of"), "{cut}");
    let length = rig.printed(&format!("len({})", spelt_call(&cut))).await;
    assert_eq!(length, (8 << 20).to_string());
}
