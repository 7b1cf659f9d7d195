//! Many runs and sessions, with failures mixed in. Prints a JSON report, and exits 1 if it lists a fault.

mod census;
mod fixture;
mod heap;
mod plan;
mod scenarios;
mod sessions;
mod witness;

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use clap::Parser;
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use census::Census;
use fixture::Hosts;
use plan::{Kind, Made};

const AT_ONCE: usize = 16;
/// The heap shows a leak exactly. This is for buffers that are still finding their size.
const HEAP_GROWTH_BYTES: usize = 64_000;
/// The pattern that finds secrets keeps working space for each thread that has used it beside
/// another. Chance decides when that first happens.
const HEAP_BYTES_PER_WORKER: usize = 128_000;
/// The resident size also has the allocator's spare room, which creeps up while the heap is level.
const MEMORY_GROWTH: f64 = 1.2;
/// The allocator takes a few hundred runs to reach its size, so a soak of this many may grow by a megabyte more.
const RUNS_TO_SETTLE: f64 = 300.0;

#[derive(Parser)]
struct Arguments {
    /// How many scenarios to play. One of a session has several runs.
    #[arg(long, value_parser = clap::value_parser!(u32).range(100..))]
    scenarios: u32,
    #[arg(long)]
    seed: u64,
    #[arg(long)]
    python: PathBuf,
    /// An empty folder to work in.
    #[arg(long)]
    folder: PathBuf,
}

#[derive(Default, Serialize)]
struct Report {
    scenarios: BTreeMap<String, usize>,
    runs: usize,
    sessions: usize,
    at_once: usize,
    seconds: f64,
    wrong_answers: usize,
    calls: usize,
    audit_rows: usize,
    left: BTreeMap<&'static str, usize>,
    resident_bytes_by_quarter: Vec<f64>,
    idle_heap_bytes_by_half: [usize; 2],
    faults: Vec<String>,
}

struct Soak {
    folder: PathBuf,
    random: fastrand::Rng,
    /// The calls that each scenario made. On disk, so that the soak's own memory is flat.
    ledger: std::fs::File,
    report: Report,
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments = Arguments::parse();
    let (folder, python) = (
        arguments.folder.canonicalize()?,
        std::path::absolute(&arguments.python)?,
    );
    std::fs::create_dir(folder.join("tmp"))?;
    std::env::set_current_dir(&folder)?;
    // SAFETY: there is no other thread yet.
    unsafe { std::env::set_var("TMPDIR", folder.join("tmp")) };
    let show_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.payload_as_str() != Some(fixture::PLANNED_PANIC) {
            show_panic(panic);
            std::process::exit(1);
        }
    }));

    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_keep_alive(Duration::from_millis(100))
        .build()?;
    let ledger = std::fs::File::create_new(folder.join("ledger.jsonl"))?;
    let report = Report {
        at_once: AT_ONCE,
        ..Report::default()
    };
    let soak = Soak {
        folder,
        random: fastrand::Rng::with_seed(arguments.seed),
        ledger,
        report,
    };
    let report = runtime.block_on(soak.run(arguments.scenarios as usize, &python))?;
    println!("{}", serde_json::to_string(&report)?);
    Ok(u8::from(!report.faults.is_empty()).into())
}

impl Soak {
    async fn run(mut self, count: usize, python: &Path) -> Result<Report, Box<dyn Error>> {
        // Tokio opens some descriptors for good when it first starts a process.
        tokio::process::Command::new(python)
            .args(["-c", ""])
            .status()
            .await?;
        let without_host = Census::at_rest(&self.folder).await;
        let hosts = Hosts::prepared(&self.folder, python).await?;
        self.settle(&hosts, "first").await?;
        let idle = Census::at_rest(&self.folder).await;

        let plan = plan::deal(count, &mut self.random);
        for kind in &plan {
            *self.report.scenarios.entry(kind.name()).or_default() += 1;
        }
        let mut resident = Vec::with_capacity(count);
        for (half, part) in plan.chunks(count.div_ceil(2)).enumerate() {
            let began = Instant::now();
            resident.extend(self.play(&hosts, &format!("half{half}"), part).await?);
            self.report.seconds += began.elapsed().as_secs_f64();
            // The sessions that models have abandoned may stay this long, and no longer.
            tokio::time::sleep(fixture::SESSION_IDLE).await;
            self.settle(&hosts, &format!("after{half}")).await?;
            // Closing would hide what an open host holds on to.
            self.check_leaks("on the idle hosts", &idle).await;
            self.report.idle_heap_bytes_by_half[half] = heap::bytes_in_use();
        }
        self.check_memory(&resident);
        self.check_heap();

        self.play(&hosts, "closing", &[Kind::Session(sessions::CLOSING)])
            .await?;
        hosts.close().await;
        self.check_leaks("after closing", &without_host).await;
        self.check_audit()?;
        Ok(self.report)
    }

    /// Brings the hosts to the state in which a census is taken: every server up, and no session.
    async fn settle(&mut self, hosts: &Hosts, prefix: &str) -> Result<(), Box<dyn Error>> {
        let plan = [
            Kind::OneRun(scenarios::RECOVERY),
            Kind::Session(sessions::EMPTYING),
        ];
        self.play(hosts, prefix, &plan).await?;
        Ok(())
    }

    /// Gives the resident size after each scenario.
    async fn play(
        &mut self,
        hosts: &Hosts,
        prefix: &str,
        plan: &[Kind],
    ) -> Result<Vec<f64>, Box<dyn Error>> {
        let tasks = plan.iter().enumerate().map(|(number, &kind)| {
            let (hosts, mark) = (hosts.clone(), format!("{prefix}-{number}"));
            // From 0.1 ms to a second, so that every stage of a run is hit, on a fast machine or a slow one.
            let delay = Duration::from_secs_f64(10_f64.powf(-4.0 * self.random.f64()));
            tokio::spawn(async move { (kind.play(&hosts, &mark, delay).await, mark) })
        });
        let mut ended = stream::iter(tasks).buffer_unordered(AT_ONCE);
        let mut resident = Vec::with_capacity(plan.len());
        while let Some(run) = ended.next().await {
            let (played, mark) = run?;
            writeln!(
                self.ledger,
                "{}",
                serde_json::to_string(&(mark, played.calls))?
            )?;
            self.report.runs += played.runs;
            self.report.sessions += played.sessions;
            self.report.wrong_answers += usize::from(played.fault.is_some());
            self.report.faults.extend(played.fault);
            resident.push(census::resident_bytes());
        }
        Ok(resident)
    }

    fn check_memory(&mut self, resident: &[f64]) {
        let mean = |quarter: &[f64]| quarter.iter().sum::<f64>() / quarter.len() as f64;
        let quarters: Vec<_> = resident
            .chunks_exact(resident.len() / 4)
            .map(mean)
            .collect();
        let (second, last) = (quarters[1], quarters[3]);
        let is_flat = last <= second * MEMORY_GROWTH + 1e6 * RUNS_TO_SETTLE / resident.len() as f64;
        self.report
            .faults
            .extend((!is_flat).then(|| format!("memory grew from {second:.0} to {last:.0} bytes")));
        self.report.resident_bytes_by_quarter = quarters;
    }

    fn check_heap(&mut self) {
        let [halfway, last] = self.report.idle_heap_bytes_by_half;
        let workers = tokio::runtime::Handle::current().metrics().num_workers();
        if last > halfway + HEAP_GROWTH_BYTES + workers * HEAP_BYTES_PER_WORKER {
            let fault = format!("the idle heap grew from {halfway} to {last} bytes");
            self.report.faults.push(fault);
        }
    }

    async fn check_leaks(&mut self, when: &str, before: &Census) {
        let now = Census::at_rest(&self.folder).await;
        let handlers = ("handlers", fixture::HANGING.load(Ordering::SeqCst), &[][..]);
        for (kind, extra, all) in now.growth_since(before).chain([handlers]) {
            let most = self.report.left.entry(kind).or_default();
            *most = extra.max(*most);
            self.report
                .faults
                .extend((extra > 0).then(|| format!("{kind} left {when}: {extra}, among {all:?}")));
        }
    }

    fn check_audit(&mut self) -> Result<(), Box<dyn Error>> {
        #[derive(Debug, Deserialize)]
        struct Row {
            session_id: String,
            tool: String,
            success: bool,
        }
        let mut by_run = BTreeMap::<_, Vec<Row>>::new();
        for line in std::fs::read_to_string(self.folder.join(fixture::AUDIT_FILE))?.lines() {
            let row: Row = serde_json::from_str(line)
                .map_err(|error| format!("audit row {line:?}: {error}"))?;
            self.report.audit_rows += 1;
            by_run.entry(row.session_id.clone()).or_default().push(row);
        }
        let mut ledger = String::new();
        self.ledger.rewind()?;
        self.ledger.read_to_string(&mut ledger)?;
        for line in ledger.lines() {
            let (mark, calls): (String, Vec<Made>) = serde_json::from_str(line)?;
            let rows = by_run.remove(&mark).unwrap_or_default();
            let agree = |((tool, success), row): (&Made, &Row)| {
                row.tool == format!("ptc:{tool}")
                    && success.is_none_or(|success| success == row.success)
            };
            self.report.calls += calls.len();
            if calls.len() != rows.len() || !calls.iter().zip(&rows).all(agree) {
                self.report.faults.push(format!(
                    "{mark} made the calls {calls:?}, but its audit has {rows:?}"
                ));
            }
        }
        self.report.faults.extend(
            by_run
                .values()
                .map(|rows| format!("no run made the calls {rows:?}")),
        );
        Ok(())
    }
}
