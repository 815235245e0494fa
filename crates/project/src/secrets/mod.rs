//! lok8s's secret store: `Secret.<name>.<namespace>.<key>` files, with SOPS twins to commit.
//!
//! Each operation works out all its changes before it writes one, so a refusal changes nothing.

mod keys;
mod ledger;
mod name;
mod rules;
mod sops;
mod store;
mod values;

use std::path::PathBuf;

use lockgate_common::{Error, Home, Result};
use lockgate_toolchain::Toolchain;
use rayon::prelude::*;
use serde::Serialize;

use crate::files::Class;
use crate::trust::Trust;
pub use keys::{Identity, recipient};
pub(crate) use ledger::Ledger;
pub use name::Name;
pub(crate) use name::is_stored_value;
pub(crate) use rules::{Rules, check_recipients};
pub(crate) use sops::{Sops, is_sealed_to};
pub use store::{Entry, MAX_VALUE_BYTES, State, Store};
use store::{Slot, twin};
pub use values::{Alphabet, generate};

/// A store, with what it takes to change it.
pub struct Secrets<'a> {
    pub store: Store,
    pub home: &'a Home,
    pub toolchain: &'a Toolchain,
    /// In a tool call: the approvals, without which recipients do not count.
    pub trust: Option<&'a Trust>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Initialized {
    pub config: String,
    pub created: bool,
    pub store: String,
    /// The user's public key.
    pub recipient: String,
    /// Where its private half is, if it is where decryption looks.
    pub identity: Option<String>,
    pub identity_created: bool,
    /// Whether the store's rule names that key.
    pub is_recipient: bool,
}

/// The files that an operation wrote, and how many needed nothing.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Changed {
    pub written: Vec<String>,
    pub unchanged: usize,
}

/// A twin to write, and the value that it holds.
struct Sealed {
    path: PathBuf,
    value: Vec<u8>,
    sealed: Vec<u8>,
}

impl Secrets<'_> {
    /// Prepares the store, and writes `.sops.yaml` unless there is one. Makes an identity if there is none.
    pub fn init(&self, key: Option<&str>) -> Result<Initialized> {
        let project = &self.store.project;
        let existing = Rules::load(&project.bounds, &project.root)?;
        let given = key.map(recipient).transpose()?;
        let mut identities = Identity::all();
        let identity_created = given.is_none() && identities.is_empty();
        if identity_created {
            identities.push(Identity::create()?);
        }
        let named =
            existing.as_ref().and_then(|rules| rules.recipients(&self.any_secret()).ok()).unwrap_or_default();
        let mut own = identities.iter().map(Identity::recipient);
        let recipient = given
            .or_else(|| own.find(|own| named.contains(own)))
            .unwrap_or_else(|| identities[0].recipient());
        let (created, is_recipient) = (existing.is_none(), existing.is_none() || named.contains(&recipient));
        let rules = existing.map_or_else(|| Rules::new(&project.bounds, &project.root, &recipient), Ok)?;
        self.store.prepare()?;
        if created {
            project.bounds.write(&rules.file, rules.text.as_bytes(), Class::Shared)?;
        }
        let identity = identities.into_iter().find(|own| own.recipient() == recipient).map(|own| own.source);
        Ok(Initialized {
            config: rules.name,
            created,
            store: self.store.name(),
            recipient,
            identity,
            identity_created,
            is_recipient,
        })
    }

    /// Writes the twins that are missing or stale, or whose recipients have changed.
    pub fn encrypt(&self, words: &[String], force: bool) -> Result<Changed> {
        let names = self.store.matching(words)?;
        if names.is_empty() {
            return Ok(Changed::default());
        }
        let rules = self.rules()?;
        if let Some(trust) = self.trust {
            trust.require(&rules.item())?;
        }
        let (ledger, sops) = (Ledger::open(self.home)?, Sops::new(self.toolchain)?);
        let slots = self.store.slots(names, &ledger, Some(&sops))?;
        if let Some(Slot { entry, .. }) = slots.iter().find(|slot| slot.entry.changed_elsewhere && !force) {
            let cause = match entry.state {
                State::Unverified => "it was not written here, and is damaged or none of your keys opens it",
                _ => "it was changed elsewhere, and differs from your plaintext",
            };
            let message = format!("{}.enc may hold the only copy of a value", entry.file);
            return Err(Error::new(message).cause(cause).hint(either_side(entry)));
        }
        let seal = |slot: &Slot| match (&slot.value, slot.entry.state) {
            (Some(value), State::Plaintext | State::Stale | State::Unverified) => {
                let sealed = sops.encrypt_bytes(&slot.entry.file, value, rules.recipients(&slot.path)?)?;
                Ok(Some(Sealed { path: slot.path.clone(), value: value.clone(), sealed }))
            }
            // An agent could copy a twin into a store that has other recipients, and have our key open it.
            (None, _) if self.trust.is_some() => Ok(None),
            _ => reseal(slot, &rules, &sops),
        };
        let twins = slots.par_iter().map(seal).collect::<Result<Vec<_>>>()?;
        self.store.prepare()?;
        self.write_twins(twins, &ledger)
    }

    /// Restores the plaintext of each twin.
    pub fn decrypt(&self, words: &[String], force: bool) -> Result<Changed> {
        let ledger = Ledger::open(self.home)?;
        let mut slots = self.store.slots(self.store.matching(words)?, &ledger, None)?;
        let total = slots.len();
        slots.retain(|slot| ![State::Encrypted, State::Plaintext].contains(&slot.entry.state));
        if slots.is_empty() {
            return Ok(Changed { written: Vec::new(), unchanged: total });
        }
        let sops = Sops::new(self.toolchain)?;
        let opened = slots.par_iter().map(|slot| open(slot, &sops)).collect::<Result<Vec<_>>>()?;
        let differs = |slot: &Slot, held: &Vec<u8>| slot.value.as_ref().is_some_and(|value| value != held);
        if let Some((slot, _)) = slots.iter().zip(&opened).find(|(slot, held)| differs(slot, held) && !force)
        {
            return Err(Error::new(format!("{} may hold the only copy of a value", slot.entry.file))
                .cause("it differs from its encrypted twin")
                .hint(either_side(&slot.entry)));
        }
        self.store.prepare()?;
        let mut written = Vec::new();
        for (slot, held) in slots.into_iter().zip(opened) {
            if slot.value.as_ref() != Some(&held) {
                self.store.bounds.write(&slot.path, &held, Class::Private)?;
                written.push(slot.entry.file);
            }
            ledger.note(&slot.path, &held, &slot.sealed.unwrap_or_default());
        }
        Ok(Changed { unchanged: total - written.len(), written })
    }

    /// Adds `key` to the recipients of this store's rules.
    pub fn add_key(&self, key: &str) -> Result<Changed> {
        self.rekey(&recipient(key)?, true, false)
    }

    /// Removes `key` from the recipients of this store's rules. Only `force` locks the user out.
    pub fn remove_key(&self, key: &str, force: bool) -> Result<Changed> {
        let rules = self.rules()?;
        let named: Vec<_> =
            self.rule_samples().iter().filter_map(|path| rules.recipients(path).ok()).flatten().collect();
        let key = if named.iter().any(|known| *known == key) { key.to_owned() } else { recipient(key)? };
        if !named.contains(&&key) {
            return Err(Error::unknown("recipient", &key, named.iter().map(|known| known.as_str())));
        }
        self.rekey(&key, false, force)
    }

    /// Edits the rules, and encrypts anew every twin in the project that falls under them.
    fn rekey(&self, key: &str, is_wanted: bool, force: bool) -> Result<Changed> {
        let (project, before, samples) = (&self.store.project, self.rules()?, self.rule_samples());
        let rules =
            samples.iter().try_fold(self.rules()?, |rules, path| rules.edited(path, key, is_wanted))?;
        let own: Vec<_> = Identity::all().iter().map(Identity::recipient).collect();
        let opens = |rules: &Rules| {
            samples.iter().all(|path| {
                rules.recipients(path).is_ok_and(|named| own.iter().any(|key| named.contains(key)))
            })
        };
        if opens(&before) && !opens(&rules) && !force {
            return Err(Error::new("that is your own key, and you could not read the secrets without it")
                .hint("add --force if you mean to"));
        }
        let mut stores =
            project.domains().iter().map(|domain| Store::of(project, domain)).collect::<Result<Vec<_>>>()?;
        stores.dedup_by(|a, b| a.folder == b.folder);
        let ledger = Ledger::open(self.home)?;
        let mut slots = Vec::new();
        for store in &stores {
            slots.extend(store.slots(store.names(), &ledger, None)?);
        }
        let is_affected = |slot: &Slot| {
            samples.contains(&slot.path) || before.recipients(&slot.path) != rules.recipients(&slot.path)
        };
        slots.retain(|slot| slot.sealed.is_some() && is_affected(slot));
        let sops = (!slots.is_empty()).then(|| Sops::new(self.toolchain)).transpose()?;
        let twins = sops.par_iter().flat_map(|sops| slots.par_iter().map(|slot| reseal(slot, &rules, sops)));
        let twins = twins.collect::<Result<Vec<_>>>()?;
        // The rules go first: if the rest is interrupted, `secrets encrypt` finishes it.
        let is_edited = rules.text != before.text;
        if is_edited {
            project.bounds.write(&rules.file, rules.text.as_bytes(), Class::Shared)?;
        }
        let mut changed = self.write_twins(twins, &ledger)?;
        changed.written.extend(is_edited.then_some(rules.name));
        Ok(changed)
    }

    fn write_twins(&self, twins: Vec<Option<Sealed>>, ledger: &Ledger) -> Result<Changed> {
        let (total, mut written) = (twins.len(), Vec::new());
        for Sealed { path, value, sealed } in twins.into_iter().flatten() {
            let old = self.store.bounds.read(&twin(&path))?.unwrap_or_default();
            let local = self.store.bounds.read(&path)?;
            self.store.bounds.write(&twin(&path), &sealed, Class::Shared)?;
            // A value that came from elsewhere is still news to the plaintext here.
            if local.is_none_or(|local| local == value) || ledger.compare(&path, &value, &old).sealed {
                ledger.note(&path, &value, &sealed);
            }
            written.push(self.store.bounds.name(&twin(&path)));
        }
        Ok(Changed { unchanged: total - written.len(), written })
    }

    fn rules(&self) -> Result<Rules> {
        Rules::require(&self.store.project.bounds, &self.store.project.root)
    }

    /// A path for each rule that governs this store.
    fn rule_samples(&self) -> Vec<PathBuf> {
        let paths: Vec<_> =
            self.store.names().iter().map(|name| self.store.folder.join(name.file_name())).collect();
        if paths.is_empty() { vec![self.any_secret()] } else { paths }
    }

    fn any_secret(&self) -> PathBuf {
        self.store.folder.join("Secret.name.namespace.key")
    }
}

fn either_side(entry: &Entry) -> String {
    let name = entry.name.file_name();
    format!(
        "keep the plaintext with `lockgate secrets encrypt --force {name}`, \
         or take the twin's value with `lockgate secrets decrypt --force {name}`"
    )
}

fn open(slot: &Slot, sops: &Sops) -> Result<Vec<u8>> {
    sops.decrypt_bytes(&format!("{}.enc", slot.entry.file), slot.sealed.as_deref().unwrap_or_default())
}

/// The twin's own value under a new data key, if its recipients are not those of the rules.
fn reseal(slot: &Slot, rules: &Rules, sops: &Sops) -> Result<Option<Sealed>> {
    let recipients = rules.recipients(&slot.path)?;
    if slot.sealed.as_ref().is_none_or(|sealed| is_sealed_to(sealed, recipients)) {
        return Ok(None);
    }
    let value = match (&slot.value, slot.entry.state) {
        (Some(value), State::Encrypted) => value.clone(),
        _ => open(slot, sops)?,
    };
    Ok(Some(Sealed {
        sealed: sops.encrypt_bytes(&slot.entry.file, &value, recipients)?,
        path: slot.path.clone(),
        value,
    }))
}
