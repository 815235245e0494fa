use std::time::Duration;

use lockgate_common::{Error, Result};
use serde::Serialize;

use super::{Client, Mirror, Waited, held};
use crate::api::{Action, Link, MirrorSpec, Object, RunSpec, manifest};

impl Client {
    /// `spec` is a [`MirrorSpec`], or JSON of that shape.
    pub async fn create_mirror(&self, name: &str, spec: &impl Serialize) -> Result<Link> {
        self.post::<MirrorSpec>(held(manifest::<MirrorSpec>(&self.namespace, name, spec))).await
    }

    pub async fn mirrors(&self) -> Result<Vec<Mirror>> {
        let (mirrors, runs) = tokio::try_join!(self.all::<MirrorSpec>(), self.all::<RunSpec>())?;
        Ok(mirrors.iter().map(|mirror| Mirror::new(mirror, &runs)).collect())
    }

    /// Returns the run.
    pub async fn sync(&self, mirror: &Link) -> Result<Link> {
        self.run(&self.exact(mirror).await?, Action::Sync, None).await
    }

    /// Returns the run. `revision` is a sync run's name or UID; the default is the newest.
    pub async fn reset(&self, mirror: &Link, revision: Option<&str>) -> Result<Link> {
        let mirror = self.exact::<MirrorSpec>(mirror).await?;
        let retained = &mirror.status.revisions;
        let found =
            retained.iter().rfind(|it| revision.is_none_or(|wanted| it.name == wanted || it.uid == wanted));
        let found = found.cloned().ok_or_else(|| match revision {
            Some(wanted) => Error::unknown("revision", wanted, retained.iter().map(|it| it.name.as_str())),
            None => Error::new(format!("mirror `{}` has no revision yet", mirror.metadata.name))
                .hint("wait until it is Ready"),
        })?;
        self.run(&mirror, Action::Reset, Some(found)).await
    }

    /// Only asks for it. [`receipt`](Self::receipt) tells when it is done.
    pub async fn delete_mirror(&self, mirror: &Link) -> Result<()> {
        self.remove::<MirrorSpec>(mirror).await
    }

    async fn run(
        &self,
        mirror: &Object<MirrorSpec>,
        action: Action,
        revision_ref: Option<Link>,
    ) -> Result<Link> {
        let (name, standing) = (&mirror.metadata.name, &mirror.status.standing);
        if mirror.is_being_deleted() || standing.phase.is_final() {
            let error = Error::new(format!("mirror `{name}` is out of service")).cause(&standing.message);
            return Err(error.hint("create another"));
        }
        // Runs of the same second are taken in the order of their names.
        let moment = jiff::Timestamp::now().as_millisecond();
        let name = format!("{}-{moment:x}", format!("{name:.50}").trim_end_matches(['.', '-']));
        let spec = RunSpec { mirror_ref: mirror.link(), action, revision_ref };
        self.post::<RunSpec>(manifest::<RunSpec>(&self.namespace, &name, &spec)).await
    }

    pub(super) async fn await_mirror(&self, name: &str, patience: Duration) -> Result<Waited> {
        // The runs are read between two looks at the mirror, so that a run just ended cannot hide a stale status.
        let report = async |seen: &Object<MirrorSpec>| {
            let runs = self.all::<RunSpec>().await?;
            Ok::<_, Error>(Mirror::new(&self.named::<MirrorSpec>(&seen.metadata.name).await?, &runs))
        };
        let is_settled = async |seen: &_| report(seen).await.map(|it| !it.phase.is_under_way());
        let seen = self.until(name, patience, is_settled).await?;
        report(&seen).await.map(Waited::Mirror)
    }
}
