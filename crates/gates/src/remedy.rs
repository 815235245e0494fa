use std::path::Path;

use lockgate_common::{Home, Result};
use lockgate_findings::{Finding, Remedy};

use crate::gate::Report;
use crate::repo::Repo;
use crate::tree::Tree;
use crate::{ALL, Config, Observer};

/// What the gate of `finding` offers to mend it. A recipe is made for the tree as it is now, not as it
/// was when the finding was recorded.
pub fn remedy(home: &Home, config: &Config, finding: &Finding) -> Result<Remedy> {
    let Some((place, gate)) = (0..).zip(ALL.iter()).find(|(_, gate)| gate.about.id == finding.gate_id) else {
        return Ok(Remedy::Steps(Vec::new()));
    };
    let (Some(check), Some(fix)) = (gate.whole_repo, gate.fix) else {
        return Ok(Remedy::Steps(gate.steps.map(|steps| steps(finding)).unwrap_or_default()));
    };
    let tree = Tree::working(Path::new(&finding.project))?;
    let repo = Repo { tree: &tree, options: config.options(gate.about.id), gate: place, scanned: &[] };
    let mut report = Report::default();
    check(&repo, &mut report);
    report.hits.retain(|hit| hit.path == finding.file_path);
    let observer = Observer::new(home, config)?;
    let found =
        observer.pair(&gate.about, report.hits).find(|(_, seen)| seen.fingerprint == finding.fingerprint);
    Ok(match found {
        Some((hit, _)) => fix(&repo, &hit),
        None => Remedy::Steps(vec![
            "The working tree no longer has this finding. Check again to resolve it.".into(),
        ]),
    })
}
