//! The keys and certificates of one control plane.

use std::path::Path;

use lockgate_common::{OrFail, Result};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, ExtendedKeyUsagePurpose,
    IsCa, KeyPair, KeyUsagePurpose,
};

use crate::state;

type Authority = CertifiedIssuer<'static, KeyPair>;

/// Written last, so the others are there if it is.
const LAST: &str = "admin.key";

/// Makes them in `folder`, unless they are there.
pub(super) fn ensure(folder: &Path) -> Result<()> {
    if folder.join(LAST).exists() {
        return Ok(());
    }
    let files = generate().or_fail(|| "cannot make the cluster's certificates")?;
    files.iter().try_for_each(|(name, pem)| state::write(&folder.join(name), pem))
}

fn generate() -> Result<[(&'static str, String); 9], rcgen::Error> {
    // etcd admits whoever its authority signed, so that must not be the one which signs for users.
    let (cluster, etcd) = (authority("lockgate")?, authority("lockgate-etcd")?);
    let both = |(certificate, key): (String, String)| certificate + &key;
    let (admin, admin_key) = issue(&cluster, "lockgate-admin", Some("system:masters"))?;
    let tokens = new_key()?;
    Ok([
        ("ca.crt", cluster.pem()),
        ("ca.key", cluster.key().serialize_pem()),
        ("etcd-ca.crt", etcd.pem()),
        ("etcd.pem", both(issue(&etcd, "etcd", None)?)),
        ("apiserver.pem", both(issue(&cluster, "kube-apiserver", None)?)),
        ("tokens.key", tokens.serialize_pem()),
        ("tokens.pub", tokens.public_key_pem()),
        ("admin.crt", admin),
        (LAST, admin_key),
    ])
}

/// rcgen's default is P-384, whose handshakes would be most of a deploy's own work.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

fn authority(name: &str) -> Result<Authority, rcgen::Error> {
    let mut params = CertificateParams::default();
    params.distinguished_name = subject(name, None);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
    CertifiedIssuer::self_signed(params, new_key()?)
}

/// A certificate for a client or for a server on loopback, and its key.
fn issue(authority: &Authority, name: &str, group: Option<&str>) -> Result<(String, String), rcgen::Error> {
    let mut params = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
    params.distinguished_name = subject(name, group);
    params.use_authority_key_identifier_extension = true;
    params.extended_key_usages =
        vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    let key = new_key()?;
    Ok((params.signed_by(&key, authority)?.pem(), key.serialize_pem()))
}

fn subject(name: &str, group: Option<&str>) -> DistinguishedName {
    let mut subject = DistinguishedName::new();
    subject.push(DnType::CommonName, name);
    if let Some(group) = group {
        subject.push(DnType::OrganizationName, group);
    }
    subject
}
