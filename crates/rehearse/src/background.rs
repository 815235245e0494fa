//! A rehearsal that may outlast the call which asked for it.
//!
//! The command runs itself again as a worker. The worker ends when its input closes, which happens however
//! the caller ends, unless the caller has first told it to go on.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use lockgate_common::{OrFail, Result};

use crate::{Entry, Finished, Journal};

const WORKER: &str = "LOCKGATE_REHEARSAL";

/// Has a worker do the rehearsal `entry`. Returns `None`, and lets it go on, if it is not done at the `cutoff`.
pub fn delegate(entry: &mut Entry, cutoff: Instant) -> Result<Option<Finished>> {
    let failed = || "cannot start the rehearsal";
    let mut worker = Command::new(std::env::current_exe().or_fail(failed)?);
    worker
        .args(std::env::args_os().skip(1))
        .env(WORKER, entry.id())
        .stdin(Stdio::piped())
        .stderr(Stdio::null());
    // The lock goes with the open file, so it is held for exactly as long as the worker lives.
    worker.stdout(entry.lock.take().map_or_else(Stdio::null, Stdio::from));
    // An MCP server ends a call's process group when the call returns.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut worker, 0);
    let leash = worker.spawn().or_fail(failed)?.stdin.take();
    drop(worker);
    let finished = entry.wait(Some(cutoff))?;
    if let Some(mut leash) = leash {
        // It may have ended by now.
        let _ = leash.write_all(b"\n");
    }
    Ok(finished)
}

/// In a worker, the rehearsal that it is to do.
pub fn assignment(journal: &Journal) -> Result<Option<Entry>> {
    let Some(id) = std::env::var_os(WORKER) else { return Ok(None) };
    std::thread::spawn(|| {
        if std::io::stdin().read_exact(&mut [0]).is_err() {
            // As a signal, so that a replica is asked to go first.
            #[cfg(unix)]
            let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::TERM);
        }
    });
    journal.find(&id.to_string_lossy(), None).map(Some)
}
