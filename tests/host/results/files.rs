//! Files into and out of the scratch folder.

use std::time::Duration;

use protoagent_tools::{Outcome, RunOptions};

use crate::support::Project;
use crate::tools::Rig;

const WRITE: &str = "
import os
def write(name, text='x'):
    os.makedirs(os.path.dirname(name) or '.', exist_ok=True)
    with open(name, 'w') as file: file.write(text)
";

fn keeping_in(project: &Project) -> Rig {
    Rig::new(|settings| settings.output_dir = Some(project.path("out")))
}

fn names(outcome: &Outcome) -> Vec<&str> {
    outcome.files.iter().map(|file| &*file.name).collect()
}

#[tokio::test]
async fn files_are_kept_in_a_folder_for_each_run_however_it_ends() {
    let project = Project::new();
    let rig = keeping_in(&project);
    let unflushed = "last = open('deep/chart.png', 'w')\n_ = last.write('12345')";
    for ending in [
        "",
        "1 / 0",
        "last.flush()\nos._exit(1)",
        "last.flush()\nhang()",
    ] {
        let script = format!(
            "{WRITE}write('report.csv', 'a,b')\nwrite('deep/chart.png')\n{unflushed}\n{ending}"
        );
        let seen = rig.seen.clone();
        let options = RunOptions::default().cancel_on(async move { seen.hanging.notified().await });
        let outcome = rig.host.run_with(&script, &options).await.unwrap();
        let kinds = outcome
            .files
            .iter()
            .map(|file| (file.size, &*file.mime_type));
        assert_eq!(Vec::from_iter(kinds), [(3, "text/csv"), (5, "image/png")]);
        let kept = format!("out/{}/deep/chart.png", outcome.run_id);
        assert_eq!(outcome.files[1].path, Some(project.path(&kept)));
        assert_eq!(project.read(&kept), "12345");
        assert!(
            outcome.for_model().contains(&kept),
            "{}",
            outcome.for_model()
        );
    }
}

#[tokio::test]
async fn without_an_output_folder_the_model_hears_that_its_files_are_gone() {
    let script =
        format!("{WRITE}write('a\\nb.txt')\nwrite('.cache/x')\nwrite('p/__pycache__/x')\nprint(1)");
    let outcome = Rig::plain().host.run(&script).await.unwrap();
    assert_eq!(
        (outcome.files[0].path.as_ref(), &*outcome.stderr),
        (None, "")
    );
    assert_eq!(
        outcome.for_model(),
        "1\n\nFiles that were not kept, and are gone: \"a\\nb.txt\" (1 byte)."
    );
}

#[tokio::test]
async fn a_name_that_is_not_unicode_is_kept_under_one_that_is() {
    let project = Project::new();
    let script = "for name in b'a\\xfe', b'a\\xff': open(name, 'w').close()";
    let outcome = keeping_in(&project).host.run(script).await.unwrap();
    let kept = project.path(&format!("out/{}/a\u{fffd}", outcome.run_id));
    assert!(kept.exists() && outcome.files[0].path == Some(kept));
    assert!(outcome.files[1].path.is_none() && outcome.stderr.contains("Not kept"));
}

#[tokio::test]
async fn no_link_is_followed_and_no_fifo_is_opened() {
    let project = Project::new();
    let private = project.write("private/secret", "not for scripts");
    let script = format!(
        "{WRITE}write('real')\nos.symlink({private:?}, 'link')\nos.symlink({:?}, 'folder')\n\
         os.symlink('real', 'inner')\nos.mkfifo('fifo')",
        project.path("private")
    );
    let session = keeping_in(&project).host.session();
    let outcome = session.run(&script).await.unwrap();
    assert_eq!(names(&outcome), ["real"]);
    assert_eq!(
        outcome.stderr,
        "Note: Not kept, since only regular files are kept: \"fifo\", \"folder\", \"inner\", \"link\".\n"
    );

    let given = |name| RunOptions::default().file_content(name, "new");
    assert!(
        session
            .run_with("pass", &given("folder/secret"))
            .await
            .is_err()
    );
    for name in ["link", "fifo"] {
        let script = format!("open({name:?}).read()");
        let outcome = session.run_with(&script, &given(name)).await.unwrap();
        assert_eq!(outcome.stdout, "new\n");
    }
    assert_eq!(project.read("private/secret"), "not for scripts");
}

#[tokio::test]
async fn what_is_past_a_cap_is_named() {
    let project = Project::new();
    let rig = keeping_in(&project);
    for (script, listed, kept, note) in [
        (
            "for n in range(103): write(f'{n:03}')",
            100,
            100,
            "listed: \"100\", \"101\", \"102\"",
        ),
        (
            "write('a')\nwrite('b')\nos.truncate('b', 256 << 20)",
            2,
            1,
            "256 MiB are kept of a run: \"b\"",
        ),
        ("write('d/' * 40 + 'x')", 0, 0, "16 folders deep"),
        (
            "for n in range(10_001): os.mkdir(str(n))",
            0,
            0,
            "10000 entries",
        ),
    ] {
        let options = RunOptions::default().timeout(Duration::from_secs(120));
        let script = format!("{WRITE}{script}");
        let outcome = rig.host.run_with(&script, &options).await.unwrap();
        let have_paths = outcome.files.iter().filter(|file| file.path.is_some());
        assert_eq!((outcome.files.len(), have_paths.count()), (listed, kept));
        assert!(outcome.stderr.contains(note), "{}", outcome.stderr);
    }
}

#[tokio::test]
async fn a_run_is_said_to_have_written_only_what_it_changed() {
    let project = Project::new();
    let session = Rig::plain().host.session();
    let options = RunOptions::default()
        .file(project.write("data/in.csv", "a,b"))
        .file_content("notes/n.txt", "1");
    let script = format!("{WRITE}print(open('in.csv').read())\nwrite('notes/n.txt', '2')");
    let first = session.run_with(&script, &options).await.unwrap();
    assert_eq!(
        (&*first.stdout, names(&first)),
        ("a,b\n", vec!["notes/n.txt"])
    );
    assert!(first.for_model().contains("as long as the session"));
    for number in 0..10 {
        let script = format!("write('notes/n.txt', '{number}')");
        assert_eq!(names(&session.run(&script).await.unwrap()), ["notes/n.txt"]);
    }
    assert_eq!(
        session.run("open('in.csv').read()").await.unwrap().files,
        []
    );
}

#[tokio::test]
async fn a_file_that_cannot_go_in_is_an_error_that_names_it() {
    let project = Project::new();
    let huge = std::fs::File::create(project.path("huge")).unwrap();
    huge.set_len(257 << 20).unwrap();
    let rig = Rig::plain();
    let none = RunOptions::default;
    for (options, phrase) in [
        (
            none().file(project.path("missing")),
            "missing: No such file",
        ),
        (none().file(project.path("")), "is not a regular file"),
        (
            none().file(project.path("huge")),
            "with `huge`, the files are over the limit",
        ),
        (none().file_content("../a", ""), "`../a` can't name a file"),
        (none().file_content("/a", ""), "`/a` can't name a file"),
        (
            none().file_content("a", "").file_content("a", ""),
            "two files are called `a`",
        ),
    ] {
        let error = rig.host.run_with("echo()", &options).await.unwrap_err();
        assert!(error.to_string().contains(phrase), "{error}");
    }
    assert!(rig.rows().is_empty());
}

#[tokio::test]
async fn an_unusable_output_folder_stops_the_run_before_it_starts() {
    let project = Project::new();
    project.write("out", "a file");
    let rig = keeping_in(&project);
    let error = rig.host.run("echo()").await.unwrap_err().to_string();
    assert!(error.contains("can't create the output folder") && rig.rows().is_empty());
}
