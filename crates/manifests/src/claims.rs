//! Which stored findings a run may resolve.
//!
//! A finding in a base can be due to any overlay, so its file does not say who must look again. Instead,
//! whatever was examined claims the findings that it gave, and a finding is resolved once nothing claims it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use foldhash::{HashMap, HashSet};
use lockgate_common::{Error, Home, OrFail, Result, fs};
use lockgate_findings::{Fingerprint, Observation};
use serde::{Deserialize, Serialize};

use crate::files::{Files, is_within};

const FORMAT: u8 = 1;

/// Something that is examined as a whole, by its path.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Owner {
    /// A kustomization, a chart, a manifest or all that a domain deploys.
    Render(String),
    /// A domain's or a project's own files.
    Settings(String),
}

/// One owner's findings in one file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Claim {
    /// The file's text when they were seen. Findings that have no line leave it unread.
    digest: [u8; 32],
    findings: Vec<Fingerprint>,
}

type ByOwner = BTreeMap<Owner, BTreeMap<String, Claim>>;

/// The owners that a run examined. One that rendered only in part comes with the files that were read.
pub(crate) type Examined = BTreeMap<Owner, Option<BTreeSet<String>>>;

pub(crate) struct Claims<'r> {
    files: Files<'r>,
    path: PathBuf,
    earlier: ByOwner,
    now: ByOwner,
    digests: HashMap<String, [u8; 32]>,
}

impl<'r> Claims<'r> {
    pub fn load(home: &Home, gate_id: &str, files: Files<'r>) -> Result<Self> {
        let project = blake3::hash(files.0.root().as_os_str().as_encoded_bytes()).to_hex();
        let path = home.dir("claims")?.join(format!("{}-{gate_id}", &project[..32]));
        let earlier = match std::fs::read(&path).unwrap_or_default().split_first() {
            Some((format, _)) if *format > FORMAT => {
                let error = Error::new(format!("{} was written by a newer Lockgate", path.display()));
                return Err(error.hint("upgrade Lockgate, or set LOCKGATE_HOME to another folder"));
            }
            stored => stored.and_then(|(_, bytes)| postcard::from_bytes(bytes).ok()).unwrap_or_default(),
        };
        Ok(Self { files, path, earlier, now: ByOwner::new(), digests: HashMap::default() })
    }

    pub fn add(&mut self, owner: &Owner, seen: &Observation) {
        let digest = if seen.line.is_some() { self.digest(&seen.file_path) } else { [0; 32] };
        let of_owner = self.now.entry(owner.clone()).or_default();
        let claim = of_owner.entry(seen.file_path.clone()).or_insert(Claim { digest, findings: Vec::new() });
        claim.findings.push(seen.fingerprint);
    }

    fn digest(&mut self, file: &str) -> [u8; 32] {
        let read = || blake3::hash(&self.files.bytes(file).unwrap_or_default()).into();
        *self.digests.entry(file.to_owned()).or_insert_with(read)
    }

    /// Sets this run against earlier ones, and says of a stored finding that it did not see whether it is gone.
    pub fn settle<'s>(
        &mut self,
        examined: &Examined,
        selected: &'s [String],
    ) -> impl Fn(&str, &Fingerprint) -> bool + use<'s> {
        let selects = |path: &str| selected.iter().any(|part| is_within(path, part));
        let (mut released, mut standing) = (HashSet::default(), Vec::new());
        for (owner, claims) in self.earlier.clone() {
            let is_dropped = match &owner {
                // Selected but not examined: it is now a part of something else.
                Owner::Render(path) => selects(path) || self.files.resolve(path).is_none(),
                Owner::Settings(path) => self.files.resolve(path).is_none(),
            };
            for (file, claim) in claims {
                let is_answered = match examined.get(&owner) {
                    Some(Some(read)) => read.contains(&file) || self.files.resolve(&file).is_none(),
                    Some(None) => true,
                    None => is_dropped,
                };
                if is_answered {
                    released.extend(claim.findings);
                } else {
                    standing.push((owner.clone(), file, claim));
                }
            }
        }
        let is_whole = examined.values().all(Option::is_none);
        let seen: HashSet<Fingerprint> =
            self.now.values().flat_map(BTreeMap::values).flat_map(|it| it.findings.clone()).collect();
        let mut held = HashSet::default();
        for (owner, file, mut claim) in standing {
            // The file was edited and the finding has gone from it, so it has gone for every overlay.
            if !examined.contains_key(&owner) && claim.digest != [0; 32] && claim.digest != self.digest(&file)
            {
                let speaks_for_it = is_whole && selects(&file);
                claim.findings.retain(|it| seen.contains(it) || !(speaks_for_it || released.contains(it)));
            }
            held.extend(claim.findings.iter().copied());
            let kept = self
                .now
                .entry(owner)
                .or_default()
                .entry(file)
                .or_insert(Claim { findings: Vec::new(), ..claim });
            let known: HashSet<Fingerprint> = kept.findings.iter().copied().collect();
            kept.findings.extend(claim.findings.into_iter().filter(|it| !known.contains(it)));
        }
        move |file, finding| {
            !held.contains(finding) && (released.contains(finding) || is_whole && selects(file))
        }
    }

    /// Keeps the claims for later runs. Call it once the findings are recorded.
    pub fn save(self) -> Result<()> {
        let write = || -> Result<(), Box<dyn std::error::Error>> {
            fs::stage_private(&self.path, &postcard::to_extend(&self.now, vec![FORMAT])?)?
                .persist(&self.path)?;
            Ok(())
        };
        if self.now == self.earlier {
            Ok(())
        } else {
            write().or_fail(|| format!("cannot write {}", self.path.display()))
        }
    }
}
