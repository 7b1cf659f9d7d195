//! For a person, `run` behaves like `python`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{Project, finish};

#[test]
fn a_script_gets_its_arguments_its_files_and_its_own_name() {
    let project = Project::new();
    project.write("data/in.csv", "a,b");
    let script = "import csv, sys, traceback\nprint(sys.argv, list(csv.reader(open('in.csv'))))\n\
                  traceback.print_stack(limit=1, file=sys.stdout)\n1 / 0";
    project.write("jobs/job.py", script);
    let done = project.cli(&[
        "run",
        "jobs/job.py",
        "--file",
        "data/in.csv",
        "--",
        "-x",
        "é y",
    ]);
    done.expect(1, &["File \"job.py\", line 4, in <module>\n    1 / 0"]);
    assert!(
        done.stdout
            .starts_with("['job.py', '-x', 'é y'] [['a', 'b']]\n")
    );
    assert!(done.stdout.contains("traceback.print_stack("), "{done:?}");
    project
        .cli(&["run", "jobs/job.py", "--file", "nope"])
        .expect(2, &["can't read nope"]);
}

#[test]
fn a_script_that_is_named_like_a_module_does_not_hide_it() {
    let project = Project::new();
    project.write("csv.py", "import csv\nprint(csv.QUOTE_ALL)");
    assert_eq!(project.cli(&["run", "csv.py"]).expect(0, &[]).stdout, "1\n");
}

#[test]
fn output_comes_while_the_script_runs() {
    let project = Project::new();
    let script =
        "import time\nprint('first')\nwhile not find_files('go'): time.sleep(0.05)\nprint('last')";
    project.write("s.py", script);
    let mut command = project.command(&["run", "s.py", "--timeout", "60", "--max-calls", "9999"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "first");
    project.write("go", "");
    assert_eq!(lines.next().unwrap().unwrap(), "last");
    assert!(child.wait().unwrap().success());
}

#[test]
fn full_output_that_nobody_reads_any_more_ends_the_script() {
    let project = Project::new();
    project.write("s.py", "while True: print('y')");
    let mut command = project.command(&["run", "s.py", "--full-output", "--timeout", "60"]);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(child.wait_with_output().unwrap().stderr, b"Cancelled.\n");
}

#[test]
fn a_cut_is_warned_of_and_there_are_ways_to_have_it_all() {
    let project = Project::new();
    let script = "for n in range(5000): print('row', n)";
    project.write("s.py", script);
    let cut = project.cli(&["run", "s.py"]);
    cut.expect(
        0,
        &["warning: the middle of the output was cut: --full-output"],
    );
    assert_eq!(cut.stdout, project.run(script, &[])["stdout"]);
    assert!(cut.stdout.len() < 6100 && !cut.stdout.contains("read_output"));

    let whole: String = (0..5000).map(|n| format!("row {n}\n")).collect();
    let done = project.cli(&["run", "s.py", "--full-output"]);
    assert_eq!((&done.stdout, &*done.stderr), (&whole, ""));
    assert_eq!(project.run(script, &["--full-output"])["stdout"], whole);
    assert!(
        project
            .on_terminal(&["run", "s.py"], 0)
            .contains("row 2500")
    );
}

#[test]
fn a_person_hears_what_became_of_files_and_images() {
    let project = Project::new();
    let script = format!(
        "_ = open('a.txt', 'w').write('ab')\ndisplay({:?})",
        super::PNG
    );
    let run = |flags: &[&str]| finish(project.command(&["run", "-"]).args(flags), &script);
    run(&[]).expect(
        0,
        &[
            "not kept: \"a.txt\" (2 bytes). --output-dir",
            "displayed 1 block",
        ],
    );
    run(&["--output-dir", "out"]).expect(0, &["note: kept", "/a.txt\" (2 bytes)"]);
}
