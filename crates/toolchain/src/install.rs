//! Downloads a package, checks it against its pin and unpacks its programs.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use lockgate_common::{Error, Home, OrFail, Result};
use rattler_conda_types::{Channel, ChannelConfig, Subdir};
use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use crate::Package;

/// Names a mirror of the channel, by its URL. The pins hold there too.
pub const CHANNEL_VARIABLE: &str = "LOCKGATE_CHANNEL";
const CHANNEL: &str = "conda-forge";
const ATTEMPTS: u32 = 3;

/// Hears how many bytes of a package have arrived.
pub type Progress<'a> = dyn Fn(&Package, u64) + Send + Sync + 'a;

/// The folder of a package's programs. It appears by one rename, so it is complete if it exists.
pub(crate) fn folder(home: &Home, package: &Package) -> PathBuf {
    home.path().join("toolchain").join(format!("{}-{}", package.name, package.version))
}

pub fn is_installed(home: &Home, package: &Package) -> bool {
    let folder = folder(home, package);
    package.programs.iter().all(|program| crate::is_executable(&folder.join(program)))
}

/// Installs `package` unless it is there, and says whether this call did.
pub fn install(home: &Home, package: &Package, progress: &Progress<'_>) -> Result<bool> {
    let mirror = std::env::var(CHANNEL_VARIABLE).ok().filter(|name| !name.is_empty());
    install_from(mirror.as_deref().unwrap_or(CHANNEL), home, package, progress)
}

fn install_from(channel: &str, home: &Home, package: &Package, progress: &Progress<'_>) -> Result<bool> {
    if is_installed(home, package) {
        return Ok(false);
    }
    let failed = || format!("cannot install {}", package.name);
    if !Package::AVAILABLE {
        let cause = "builds are pinned for Linux on x86-64 only";
        return Err(Error::new(failed()).cause(cause).hint(package.remedy()));
    }
    let shelf = home.dir("toolchain")?;
    let lock = File::create(shelf.join(format!(".{}.lock", package.name))).or_fail(failed)?;
    lock.lock().or_fail(failed)?;
    if is_installed(home, package) {
        return Ok(false);
    }
    // A file without a name leaves nothing behind, however the process ends.
    let mut archive = tempfile::tempfile_in(&shelf).or_fail(failed)?;
    download(channel, package, &mut archive, progress)?;
    let (staged, target) = (shelf.join(format!(".{}.partial", package.name)), folder(home, package));
    let place = || {
        for leftover in [&staged, &target].into_iter().filter(|folder| folder.exists()) {
            fs::remove_dir_all(leftover)?;
        }
        fs::create_dir(&staged)?;
        unpack(package, archive, &staged)?;
        fs::rename(&staged, &target)
    };
    place().or_fail(failed)?;
    Ok(true)
}

fn download(channel: &str, package: &Package, archive: &mut File, progress: &Progress<'_>) -> Result<()> {
    let config = ChannelConfig::default_with_root_dir(PathBuf::from("/"));
    let channel =
        Channel::from_str(channel, &config).or_fail(|| format!("{CHANNEL_VARIABLE} names no channel"))?;
    let url = format!("{}{}", channel.platform_url(Subdir::Linux64), package.file);
    let agent = agent();
    let mut attempt = 1;
    let digest = loop {
        match fetch(&agent, &url, package, archive, progress) {
            Ok(digest) => break digest,
            Err(ureq::Error::Io(_) | ureq::Error::Timeout(_) | ureq::Error::StatusCode(429 | 500..))
                if attempt < ATTEMPTS =>
            {
                std::thread::sleep(Duration::from_millis(250) * attempt);
                attempt += 1;
            }
            Err(cause) => {
                return Err(Error::new(format!("cannot download {}", package.file)).cause(cause).hint(format!(
                    "check the network and HTTPS_PROXY, or set {CHANNEL_VARIABLE} to a mirror of {CHANNEL}"
                )));
            }
        }
    };
    if digest != package.sha256 {
        return Err(Error::new(format!("{} is not the pinned build, and was not installed", package.file))
            .cause(format!("its SHA-256 checksum is {digest}, not {}", package.sha256))
            .hint("try again; if it persists, a proxy or mirror is altering the download"));
    }
    Ok(())
}

/// A client that uses the system's certificates, and the proxy that the environment names.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange; what we download is public and pinned")]
fn agent() -> ureq::Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let patience = Some(Duration::from_secs(60));
    let config = ureq::Agent::config_builder().tls_config(tls.build());
    config.timeout_connect(patience).timeout_per_read(patience).build().into()
}

/// Fills `archive` and returns its SHA-256.
fn fetch(
    agent: &ureq::Agent,
    url: &str,
    package: &Package,
    archive: &mut File,
    progress: &Progress<'_>,
) -> Result<String, ureq::Error> {
    archive.set_len(0)?;
    archive.rewind()?;
    progress(package, 0);
    let mut body = agent.get(url).call()?.into_body().into_reader().take(package.size + 1);
    let (mut hash, mut received, mut buffer) = (Sha256::new(), 0, vec![0; 1 << 16]);
    while let count @ 1.. = body.read(&mut buffer)? {
        hash.update(&buffer[..count]);
        archive.write_all(&buffer[..count])?;
        received += count as u64;
        progress(package, received);
    }
    Ok(hex(&hash.finalize()))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn unpack(package: &Package, mut archive: File, into: &Path) -> io::Result<()> {
    archive.rewind()?;
    let archive = BufReader::new(archive);
    let Some(stem) = package.file.strip_suffix(".conda") else {
        return take_programs(package, bzip2::bufread::BzDecoder::new(archive), into);
    };
    let mut zip = zip::ZipArchive::new(archive)?;
    let files = ruzstd::decoding::StreamingDecoder::new(zip.by_name(&format!("pkg-{stem}.tar.zst"))?);
    take_programs(package, files.map_err(io::Error::other)?, into)
}

fn take_programs(package: &Package, tar: impl Read, into: &Path) -> io::Result<()> {
    let mut missing = package.programs.to_vec();
    for entry in tar::Archive::new(tar).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        if let Some(index) = missing.iter().position(|program| path == Path::new("bin").join(program)) {
            let target = into.join(missing.swap_remove(index));
            entry.unpack(&target)?;
            File::open(target)?.sync_all()?;
        }
        if missing.is_empty() {
            return Ok(());
        }
    }
    Err(io::Error::other(format!("the package lacks {}", missing.join(", "))))
}

#[cfg(test)]
mod tests {
    use std::io::BufRead;
    use std::net::TcpListener;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    const PROGRAM: &[u8] = b"#!/bin/sh\n";

    /// A channel on loopback with one package, whose first `broken` downloads break off.
    struct Mirror {
        url: String,
        package: Package,
        requests: Arc<AtomicUsize>,
        home: Home,
        _scratch: tempfile::TempDir,
    }

    impl Mirror {
        fn new(broken: usize) -> Self {
            let mut tar = tar::Builder::new(bzip2::write::BzEncoder::new(Vec::new(), Default::default()));
            for path in ["bin/other", "bin/tool"] {
                let mut header = tar::Header::new_gnu();
                header.set_mode(0o755);
                header.set_size(PROGRAM.len() as u64);
                tar.append_data(&mut header, path, PROGRAM).unwrap();
            }
            let archive = tar.into_inner().unwrap().finish().unwrap();
            let package = Package {
                name: "tool",
                version: "1",
                programs: &["tool"],
                file: "tool-1-0.tar.bz2",
                size: archive.len() as u64,
                sha256: hex(&Sha256::digest(&archive)).leak(),
            };
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let url = format!("http://{}/mirror", listener.local_addr().unwrap());
            let requests = Arc::new(AtomicUsize::new(0));
            let counter = Arc::clone(&requests);
            std::thread::spawn(move || {
                for mut stream in listener.incoming().flatten() {
                    let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                    assert_eq!(head[0], "GET /mirror/linux-64/tool-1-0.tar.bz2 HTTP/1.1");
                    let sent =
                        if counter.fetch_add(1, Ordering::SeqCst) < broken { 20 } else { archive.len() };
                    write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", archive.len()).unwrap();
                    stream.write_all(&archive[..sent]).unwrap();
                }
            });
            let scratch = tempfile::tempdir().unwrap();
            Self { url, package, requests, home: Home::at(scratch.path()), _scratch: scratch }
        }

        fn install(&self) -> Result<bool> {
            install_from(&self.url, &self.home, &self.package, &|_, _| {})
        }

        fn names(&self, folder: &str) -> Vec<String> {
            let entries = self.home.path().join(folder).read_dir().unwrap();
            let mut names: Vec<_> =
                entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
            names.sort();
            names
        }
    }

    #[test]
    fn parallel_installs_download_once() {
        let mirror = Mirror::new(0);
        let installed = std::thread::scope(|scope| {
            let runs: Vec<_> = (0..6).map(|_| scope.spawn(|| mirror.install().unwrap())).collect();
            runs.into_iter().map(|run| usize::from(run.join().unwrap())).sum::<usize>()
        });
        assert_eq!((installed, mirror.requests.load(Ordering::SeqCst)), (1, 1));
        assert_eq!(mirror.names("toolchain/tool-1"), ["tool"]);
        assert!(is_installed(&mirror.home, &mirror.package));
    }

    #[test]
    fn a_download_that_breaks_off_is_tried_again_and_leaves_nothing() {
        let mirror = Mirror::new(ATTEMPTS as usize + 1);
        assert_eq!(mirror.install().unwrap_err().message, "cannot download tool-1-0.tar.bz2");
        assert_eq!(mirror.names("toolchain"), [".tool.lock"]);
        assert!(mirror.install().unwrap());
    }

    #[test]
    fn what_a_killed_install_left_is_replaced() {
        let mirror = Mirror::new(0);
        fs::write(mirror.home.dir("toolchain/.tool.partial").unwrap().join("tool"), "half").unwrap();
        assert!(mirror.install().unwrap());
        assert_eq!(mirror.names("toolchain"), [".tool.lock", "tool-1"]);
        assert_eq!(fs::read(folder(&mirror.home, &mirror.package).join("tool")).unwrap(), PROGRAM);
    }
}
