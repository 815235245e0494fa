//! Servers that outlive the command which started them.
//!
//! A process id alone proves nothing: after a crash or a reboot it may be a stranger's. So a record also
//! holds the moment at which the process was born, and only a process that matches both is signalled.

use std::fs::File;
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use lockgate_common::{Error, OrFail, Result, text};
use serde::{Deserialize, Serialize};

use crate::state;

pub(crate) const POLL: Duration = Duration::from_millis(10);
const KILL_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Daemon<'a> {
    /// Holds its record and its log.
    pub folder: &'a Path,
    pub name: &'a str,
}

#[derive(Serialize, Deserialize)]
struct Record {
    pid: u32,
    birth: String,
}

impl Record {
    fn is_alive(&self) -> bool {
        birth(self.pid).is_some_and(|birth| birth == self.birth)
    }
}

/// A command for [`Daemon::start`]. It runs `program` only once it has been recorded, so that killing
/// Lockgate at any moment leaves no process unaccounted for.
pub(crate) fn command(program: &Path) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"read -r _ && exec "$@" </dev/null"#, "lockgate"]).arg(program);
    command
}

impl Daemon<'_> {
    fn file(self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", self.name))
    }

    pub fn log(self) -> PathBuf {
        self.file("log")
    }

    /// Starts it in the process group `group`, or in one of its own.
    pub fn start(self, command: &mut Command, group: Option<u32>) -> Result<Child> {
        let failed = || format!("cannot start {}", self.name);
        state::write(&self.log(), "")?;
        let log = || File::options().append(true).open(self.log()).or_fail(failed);
        command.stdin(Stdio::piped()).stdout(log()?).stderr(log()?);
        let mut child = spawn_in_group(command, group).or_fail(failed)?;
        let birth = birth(child.id()).ok_or("its process cannot be seen").or_fail(failed)?;
        state::save(&self.file("pid"), &Record { pid: child.id(), birth })?;
        child.stdin.take().map_or(Ok(()), |mut gate| gate.write_all(b"\n")).or_fail(failed)?;
        Ok(child)
    }

    fn living(self) -> Result<Option<Record>> {
        Ok(state::load(&self.file("pid"))?.filter(Record::is_alive))
    }

    pub fn is_running(self) -> Result<bool> {
        Ok(self.living()?.is_some())
    }

    /// Gives it `grace` to end by itself, then kills it. Returns whether it was running.
    pub fn stop(self, grace: Duration) -> Result<bool> {
        let Some(record) = self.living()? else { return Ok(false) };
        for (is_kill, patience) in [(false, grace), (true, KILL_PATIENCE)] {
            let asked = Instant::now();
            if record.is_alive() {
                signal(record.pid, is_kill);
            }
            while record.is_alive() && asked.elapsed() < patience {
                std::thread::sleep(POLL);
            }
        }
        if record.is_alive() {
            return Err(Error::new(format!("{} does not stop", self.name))
                .hint(format!("see what holds process {}, then try again", record.pid)));
        }
        Ok(true)
    }

    /// Fails with the end of its log if it has stopped.
    pub fn require_running(self) -> Result<()> {
        if self.is_running()? { Ok(()) } else { Err(self.failure("stopped while it was starting")) }
    }

    pub fn failure(self, what: &str) -> Error {
        let log = std::fs::read(self.log()).unwrap_or_default();
        let error = Error::new(format!("{} {what}", self.name));
        let said = last_words(&log);
        if said.is_empty() { error } else { error.cause(said) }.hint(format!("see {}", self.log().display()))
    }
}

/// The last lines of a program's output, where it says why it gave up.
pub(crate) fn last_words(output: &[u8]) -> String {
    let output = String::from_utf8_lossy(output);
    let mut lines: Vec<_> = output.lines().rev().filter(|line| !line.trim().is_empty()).take(3).collect();
    lines.reverse();
    lines.iter().map(|line| text::shorten(line, 400)).collect::<Vec<_>>().join("\n")
}

/// Distinct loopback ports on which nothing listens. The first is `wanted`, if that is free.
pub(crate) fn free_ports<const N: usize>(wanted: Option<u16>) -> Result<[u16; N]> {
    // Below the range of outgoing connections, one of which could take a port before its server does.
    let random = (0..1000).filter_map(|_| getrandom::u32().ok()).map(|it| 20_000 + (it % 12_000) as u16);
    let bind = |port| Some((port, TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?));
    let held: Vec<_> = wanted.into_iter().chain(random).filter_map(bind).take(N).collect();
    let ports: Vec<u16> = held.iter().map(|(port, _)| *port).collect();
    ports.try_into().map_err(|_| Error::new("no port on 127.0.0.1 is free").hint("check that loopback is up"))
}

pub(crate) fn is_listening(port: u16) -> bool {
    TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, port).into(), Duration::from_secs(1)).is_ok()
}

#[cfg(unix)]
pub(crate) fn spawn_in_group(command: &mut Command, group: Option<u32>) -> io::Result<Child> {
    std::os::unix::process::CommandExt::process_group(command, group.unwrap_or(0).cast_signed()).spawn()
}

#[cfg(not(unix))]
pub(crate) fn spawn_in_group(_: &mut Command, _: Option<u32>) -> io::Result<Child> {
    Err(io::Error::other("Lockgate runs servers on Linux and macOS only; on Windows, use WSL"))
}

fn signal(pid: u32, is_kill: bool) {
    #[cfg(unix)]
    if let Some(pid) = rustix::process::Pid::from_raw(pid.cast_signed()) {
        use rustix::process::Signal;
        // Whether it worked shows in whether the process ends.
        let _ = rustix::process::kill_process(pid, if is_kill { Signal::KILL } else { Signal::TERM });
    }
}

/// What tells this process from any other that had or will have its id. `None` once it has ended.
#[cfg(target_os = "linux")]
fn birth(pid: u32) -> Option<String> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // Counted from the third field of proc_pid_stat(5), since the name before it may hold anything.
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let (state, threads, started) = (*fields.first()?, *fields.get(17)?, *fields.get(19)?);
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    // Its ports and files are free only when its last thread has gone.
    let has_ended = matches!(state, "Z" | "X") && matches!(threads, "0" | "1");
    (!has_ended).then(|| format!("{pid} {started} {}", boot.trim()))
}

#[cfg(not(target_os = "linux"))]
fn birth(pid: u32) -> Option<String> {
    let mut ps = Command::new("/bin/ps");
    ps.args(["-o", "state=,lstart=", "-p", &pid.to_string()]).env_clear().env("TZ", "UTC");
    let listed = String::from_utf8(ps.output().ok()?.stdout).ok()?;
    let (state, started) = listed.trim().split_once(' ')?;
    (!state.starts_with('Z')).then(|| format!("{pid} {}", started.trim()))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_process_that_took_over_the_id_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let daemon = Daemon { folder: folder.path(), name: "sleeper" };
        let mut child = daemon.start(command(Path::new("sleep")).arg("600"), None).unwrap();
        let record: Record = state::load(&daemon.file("pid")).unwrap().unwrap();

        state::save(&daemon.file("pid"), &Record { pid: record.pid, birth: "an earlier boot".into() })
            .unwrap();
        assert!(!daemon.stop(Duration::ZERO).unwrap());
        assert!(child.try_wait().unwrap().is_none());

        state::save(&daemon.file("pid"), &record).unwrap();
        assert!(daemon.stop(Duration::ZERO).unwrap());
        assert!(child.try_wait().unwrap().is_some());
    }

    #[test]
    fn a_record_of_a_newer_version_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let daemon = Daemon { folder: folder.path(), name: "etcd" };
        state::write(&daemon.file("pid"), r#"{"version": 2}"#).unwrap();
        assert!(daemon.is_running().unwrap_err().to_string().contains("it has version 2"));
    }
}
