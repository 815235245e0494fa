//! The bearer token of the HTTP server.

use std::path::Path;

use lockgate_common::text::decode;
use lockgate_common::{Error, OrFail, Result};
use subtle::ConstantTimeEq;

const RANDOM_BYTES: usize = 32;
const MIN_LENGTH: usize = 16;

pub(crate) struct Token(String);

impl Token {
    /// The file is kept, so that clients stay configured when the server restarts.
    pub fn read_or_create(path: &Path) -> Result<Self> {
        let generate = || {
            let mut random = [0; RANDOM_BYTES];
            getrandom::fill(&mut random).map_err(std::io::Error::other)?;
            Ok(random.iter().flat_map(|byte| format!("{byte:02x}").into_bytes()).chain([b'\n']).collect())
        };
        let unusable = || format!("cannot use the token file {}", path.display());
        let bytes = lockgate_common::fs::read_or_create_private(path, generate).or_fail(unusable)?;
        let refuse =
            |cause: &str| Error::new(unusable()).cause(cause).hint("delete it, and a new one will be made");
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&path.metadata().or_fail(unusable)?) & 0o077 != 0 {
            return Err(refuse("other users have access to it; its mode must be 0600"));
        }
        let token = decode(&bytes).trim().to_owned();
        if token.len() < MIN_LENGTH || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(refuse(&format!("it must hold one word of {MIN_LENGTH} or more ASCII characters")));
        }
        Ok(Self(token))
    }

    /// Whether the value of an `Authorization` header holds this token.
    pub fn authorizes(&self, header: &str) -> bool {
        header.split_once(' ').is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer")
                && bool::from(token.trim().as_bytes().ct_eq(self.0.as_bytes()))
        })
    }
}
