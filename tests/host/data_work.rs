//! Ordinary data work under the sandbox, on the real libraries, with nothing on stderr.

use std::path::{Path, PathBuf};

use crate::support::{Project, every_python, installed};

fn data_python() -> PathBuf {
    installed("data/bin/python")
}

fn flags(python: &Path) -> [&str; 6] {
    let python = python.to_str().unwrap();
    [
        "--python",
        python,
        "--sandbox",
        "required",
        "--timeout",
        "300",
    ]
}

/// What a script printed, which must succeed without a warning.
#[track_caller]
fn printed_quietly(python: &Path, script: &str) -> String {
    let outcome = Project::new().run(script, &flags(python));
    assert_eq!(outcome["stderr"], "", "on {}", python.display());
    assert_eq!(outcome["ok"], true, "{outcome}");
    outcome["stdout"].as_str().unwrap().trim().to_owned()
}

#[test]
fn duckdb_and_pandas_read_and_write_csv_and_parquet() {
    let script = r#"
import duckdb, os, pandas
pandas.DataFrame({'k': ['a', 'b', 'a'], 'n': [1, 2, 3]}).to_csv('in.csv', index=False)
duckdb.sql("copy (select k, sum(n)::int n from 'in.csv' group by k) to 'out.parquet'")
with duckdb.connect('a.db') as database:
    database.sql("create table t as from 'out.parquet'")
    frame = database.sql('from t order by k').df()
print(frame.n.tolist(), duckdb.sql('select max(n) from frame').fetchall())
print(*sorted(name for name in os.listdir() if name[0] != '.'))"#;
    assert_eq!(
        printed_quietly(&data_python(), script),
        "[4, 2] [(4,)]\na.db in.csv out.parquet"
    );
}

#[test]
fn scikit_learn_and_joblib_work_with_several_jobs() {
    let script = "
import joblib, multiprocessing, numpy, threading
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
rows, labels = [[0], [1], [2], [3], [50], [51], [52], [53]], [0] * 4 + [1] * 4
def centres(seed):
    return sorted(KMeans(2, n_init=1, random_state=seed).fit(rows).cluster_centers_.ravel().tolist())
with multiprocessing.Pool(1) as pool:
    print(pool.apply(centres, [0]))
print(centres(0))
forest = RandomForestClassifier(25, n_jobs=-1, random_state=0)
print(cross_val_score(forest, rows, labels, cv=2, n_jobs=2).tolist())
assert 1 <= joblib.cpu_count(only_physical_cores=True) <= joblib.cpu_count()
both = threading.Barrier(2)
print(sorted(joblib.Parallel(n_jobs=2)(joblib.delayed(both.wait)() for _ in range(2))))
for backend in 'loky', 'multiprocessing':
    jobs = [joblib.delayed(len)(numpy.ones(300_000))]
    print(joblib.Parallel(n_jobs=2, backend=backend)(jobs))";
    assert_eq!(
        printed_quietly(&data_python(), script),
        "[1.5, 51.5]\n[1.5, 51.5]\n[1.0, 1.0]\n[0, 1]\n[300000]\n[300000]"
    );
}

#[test]
fn matplotlib_saves_charts_and_keeps_its_caches_hidden() {
    let script = "
import os, threading
# It says that it is building its font cache from a timer, which here is due at once.
timers = []
class Timer(threading.Timer):
    def start(self): timers.append(self.function())
threading.Timer = Timer
import matplotlib.pyplot as plt
plt.plot([1, 2]); plt.title('é')
for kind in 'pdf', 'png', 'svg': plt.savefig('a.' + kind)
print(len(timers), open('a.png', 'rb').read(4))
print(*sorted(name for name in os.listdir() if name[0] != '.'))";
    assert_eq!(
        printed_quietly(&data_python(), script),
        "1 b'\\x89PNG'\na.pdf a.png a.svg"
    );
}

#[test]
fn pools_of_threads_and_of_processes_work() {
    let script = "
import multiprocessing, multiprocessing.dummy, os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.pool import ThreadPool
def square(n): return n * n
for make in ThreadPool, multiprocessing.dummy.Pool, multiprocessing.Pool, ProcessPoolExecutor:
    with make(2) as pool:
        print(sum(pool.map(square, range(100))))
with ThreadPool(2) as pool:
    print(pool.map(lambda path: list_dir(path=path), ['.']))

total, queue = multiprocessing.Value('i'), multiprocessing.Queue()
def count():
    for _ in range(2000):
        with total.get_lock(): total.value += 1
    queue.put(os.getpid())
workers = [multiprocessing.Process(target=count) for _ in range(3)]
for worker in workers: worker.start()
print(len({queue.get() for _ in workers}), total.value)
for worker in workers: worker.join()";
    for python in every_python() {
        assert_eq!(
            printed_quietly(&python, script),
            "328350\n".repeat(4) + "[[]]\n3 6000"
        );
    }
}

#[test]
fn locks_keep_their_meaning_and_give_their_memory_back() {
    let script = "
import gc, multiprocessing
multiprocessing.set_start_method('fork')
lock, bounded = multiprocessing.Lock(), multiprocessing.BoundedSemaphore(2)
print(lock.acquire(), lock.acquire(False), lock.acquire(timeout=0.01), bounded.get_value())
try: bounded.release()
except ValueError: print('bounded')
acquire = multiprocessing.Lock().acquire
for _ in range(500): multiprocessing.Lock()
gc.collect()
print(acquire(), open('/proc/self/maps').read().count('/dev/zero'))";
    for python in every_python() {
        assert_eq!(
            printed_quietly(&python, script),
            "True False False 2\nbounded\nTrue 3"
        );
    }
}

#[test]
fn files_have_owners_without_the_machines_accounts() {
    let script = "
import getpass, grp, os, pathlib, pwd, tarfile
file = pathlib.Path('a'); file.touch()
with tarfile.open('a.tar', 'w') as archive: archive.add(file)
with tarfile.open('a.tar') as archive: member = archive.getmember('a')
print(file.owner(), file.group(), getpass.getuser(), member.uname, member.gname)
print(os.path.expanduser('~sandbox') == os.environ['HOME'], grp.getgrnam('sandbox').gr_gid == os.getgid())
print(len(pwd.getpwall()), len(grp.getgrall()), pwd.getpwuid(54321).pw_name)
try: pwd.getpwnam('daemon')
except KeyError: print('unknown')";
    for python in every_python() {
        assert_eq!(
            printed_quietly(&python, script),
            "sandbox sandbox sandbox sandbox sandbox\nTrue True\n1 1 54321\nunknown"
        );
    }
}

#[test]
fn without_the_sandbox_nothing_is_replaced() {
    let script = "
import grp, multiprocessing, pwd
print(type(pwd.getpwuid).__name__, type(grp.getgrgid).__name__)
print(type(multiprocessing.Lock()._semlock).__module__)";
    assert_eq!(
        Project::new().printed(script, &["--sandbox", "off"]),
        "builtin_function_or_method builtin_function_or_method\n_multiprocessing"
    );
}

#[test]
fn what_a_worker_process_lacks_is_explained() {
    let pool = "import multiprocessing\ndef work():\n    BODY\nmultiprocessing.Pool(1).apply(work)";
    let in_worker = |body| pool.replace("BODY", body);
    let shared =
        "from multiprocessing.shared_memory import SharedMemory\nSharedMemory(None, True, 1)";
    for (script, phrase) in [
        (
            in_worker("import duckdb; duckdb.sql('select 1').fetchall()"),
            "only in the script's own process",
        ),
        (in_worker("list_dir()"), "use threads instead"),
        (
            in_worker("open('../beside', 'w')"),
            "doesn't give a script that path",
        ),
        (
            "import multiprocessing\nmultiprocessing.Pool(70)".into(),
            "fewer workers",
        ),
        (
            "import multiprocessing\nmultiprocessing.Manager()".into(),
            "no `Manager`",
        ),
        (shared.into(), "no `Manager` or `shared_memory`"),
    ] {
        let outcome = Project::new().run(&script, &flags(&data_python()));
        let stderr = outcome["stderr"].as_str().unwrap();
        assert!(stderr.contains(phrase), "{script}\n{stderr}");
    }
}

#[test]
fn a_user_tool_has_the_same_libraries() {
    let project = Project::new();
    project.write(
        "tools/work/tool.json",
        r#"{"description": "A tool.", "parameters": {"type": "object"}}"#,
    );
    let source = "
import duckdb, pathlib
from multiprocessing.pool import ThreadPool
from sklearn.cluster import KMeans
def run(input):
    clusters = len(KMeans(2, n_init=1).fit([[0], [1], [5]]).cluster_centers_)
    with ThreadPool(2) as pool:
        return [duckdb.sql('select 1').fetchall()[0][0], clusters, *pool.map(abs, [-3]), pathlib.Path.home().owner()]";
    project.write("tools/work/main.py", source);
    let python = data_python();
    let call = ["call", "work", "--tools-dir", "tools"];
    let done = project.cli(&[&call, &flags(&python)[..4]].concat());
    assert_eq!(done.expect(0, &[]).stderr, "");
    let result: serde_json::Value = done.stdout.parse().unwrap();
    assert_eq!(result, serde_json::json!([1, 2, 3, "sandbox"]));
}
