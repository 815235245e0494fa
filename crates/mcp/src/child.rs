//! Subprocesses that take their descendants with them when they end.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::time::timeout;

pub(crate) const MAX_STDOUT: usize = 16 << 20;
pub(crate) const MAX_STDERR: usize = 64 << 10;
/// How long a command has to clean up after SIGTERM, and a process that left the group to release the pipes.
const GRACE: Duration = Duration::from_secs(1);

pub(crate) struct Finished {
    pub exit_code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// A child that leads a process group of its own. Dropping it kills the group.
pub(crate) struct Group {
    pub child: Child,
    #[cfg(unix)]
    id: Option<rustix::process::Pid>,
}

impl Group {
    pub fn spawn(mut command: Command, stdin: Stdio) -> io::Result<Self> {
        #[cfg(unix)]
        command.process_group(0);
        let child =
            command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
        Ok(Self {
            #[cfg(unix)]
            id: child.id().and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)),
            child,
        })
    }

    /// Waits for the leader, ends whatever it left behind, and gives what they printed.
    pub async fn finish(&mut self) -> io::Result<Finished> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let pipes = (self.child.stdout.take(), self.child.stderr.take());
        let status = {
            let reading = async {
                tokio::join!(
                    capture(pipes.0, &mut stdout, MAX_STDOUT),
                    capture(pipes.1, &mut stderr, MAX_STDERR)
                );
            };
            tokio::pin!(reading);
            tokio::select! {
                () = &mut reading => self.child.wait().await?,
                status = self.child.wait() => {
                    self.kill();
                    let _ = timeout(GRACE, reading).await;
                    status?
                }
            }
        };
        self.kill();
        Ok(Finished { exit_code: exit_code(status), stdout, stderr })
    }

    /// Asks the group to end, and then makes it.
    pub async fn stop(&mut self) {
        #[cfg(unix)]
        if let Some(id) = self.id {
            let _ = rustix::process::kill_process_group(id, rustix::process::Signal::TERM);
            let _ = timeout(GRACE, self.child.wait()).await;
        }
        self.kill();
        let _ = self.child.kill().await;
    }

    /// At most once: when the group is gone, its id may be given to a stranger.
    fn kill(&mut self) {
        #[cfg(unix)]
        if let Some(id) = self.id.take() {
            let _ = rustix::process::kill_process_group(id, rustix::process::Signal::KILL);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Keeps the first `limit` bytes, and reads on so that the writer never blocks.
async fn capture(pipe: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>, limit: usize) {
    let Some(mut pipe) = pipe else { return };
    if (&mut pipe).take(limit as u64).read_to_end(kept).await.is_ok() && kept.len() == limit {
        let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
    }
}

fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    // Windows reports a crash as a negative code.
    status.code().filter(|code| *code >= 0).unwrap_or(crate::reply::FAILED)
}
