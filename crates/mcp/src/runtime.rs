//! The async runtime, which exists only while a server or a probe runs.

use lockgate_common::{OrFail, Result};

/// One thread is enough: the work is done by subprocesses.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.or_fail(|| "cannot start the server's runtime")?;
    let result = runtime.block_on(work);
    // A blocking read of standard input cannot be cancelled, so do not wait for it.
    runtime.shutdown_background();
    result
}

/// Catches the signals that ask a process to end, from now on. Children lead their own process groups,
/// so they would outlive a server that simply died of one.
#[cfg(unix)]
pub(crate) fn termination() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let catch = |kind| signal(kind).or_fail(|| "cannot listen for signals");
    let mut terminate = catch(SignalKind::terminate())?;
    let mut interrupt = catch(SignalKind::interrupt())?;
    let mut hangup = catch(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub(crate) fn termination() -> Result<impl Future<Output = ()>> {
    Ok(async {
        let _ = tokio::signal::ctrl_c().await;
    })
}
