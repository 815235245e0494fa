use lockgate_common::{Error, Result};

/// One build in the conda-forge channel, for Linux on x86-64.
#[derive(Debug, PartialEq, Eq)]
pub struct Package {
    pub name: &'static str,
    pub version: &'static str,
    /// What we take from its `bin` folder.
    pub programs: &'static [&'static str],
    pub file: &'static str,
    pub size: u64,
    pub sha256: &'static str,
}

pub static PACKAGES: [Package; 8] = [
    Package {
        name: "kustomize",
        version: "5.8.1",
        programs: &["kustomize"],
        file: "kustomize-5.8.1-ha8f183a_0.conda",
        size: 8_858_163,
        sha256: "be2209a7226f840c39efa6a794706dbabcea5638fa4c31c658b513a95d3c8856",
    },
    Package {
        name: "helm",
        version: "4.2.0",
        programs: &["helm"],
        file: "kubernetes-helm-4.2.0-h519d9b9_0.conda",
        size: 14_583_884,
        sha256: "3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b",
    },
    Package {
        name: "sops",
        version: "3.13.1",
        programs: &["sops"],
        file: "go-sops-3.13.1-hfc2019e_1.conda",
        size: 29_815_936,
        sha256: "598feb84ead805c0e51c23eda80f109448a697752a54e98972ed2d0200d3e2a9",
    },
    Package {
        name: "kubectl",
        version: "1.34.3",
        programs: &["kubectl"],
        file: "kubernetes-client-1.34.3-h6950dcc_0.conda",
        size: 26_335_888,
        sha256: "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
    },
    Package {
        name: "etcd",
        version: "3.4.16",
        programs: &["etcd"],
        file: "etcd-3.4.16-ha8f183a_0.tar.bz2",
        size: 23_939_076,
        sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
    },
    Package {
        name: "kubernetes",
        version: "1.34.3",
        programs: &["kube-apiserver", "kube-controller-manager", "kube-scheduler"],
        file: "kubernetes-server-1.34.3-h6950dcc_0.conda",
        size: 62_080_794,
        sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
    },
    Package {
        name: "kind",
        version: "0.31.0",
        programs: &["kind"],
        file: "kubernetes-kind-0.31.0-ha770c72_0.conda",
        size: 3_794_130,
        sha256: "141b8dc353e84caa5e2d5bcf7ab82f72b984c0f2cd71cb7ba153376843b9a914",
    },
    Package {
        name: "tilt",
        version: "0.36.3",
        programs: &["tilt"],
        file: "tilt-0.36.3-hffe08d1_0.conda",
        size: 33_179_233,
        sha256: "9752cb2a435ceb90faacfb22c6cfd54d9450758fecd3c2f9c336e9c7a00a297d",
    },
];

impl Package {
    /// Whether the pinned builds run on this machine.
    pub const AVAILABLE: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

    /// The package that has this name, or a program of this name.
    pub fn named(name: &str) -> Result<&'static Self> {
        let names = |package: &'static Self| package.programs.iter().copied().chain([package.name]);
        PACKAGES
            .iter()
            .find(|package| names(package).any(|known| known.eq_ignore_ascii_case(name)))
            .ok_or_else(|| Error::unknown("program", name, PACKAGES.iter().map(|package| package.name)))
    }

    /// The next step for someone who lacks it.
    pub fn remedy(&self) -> String {
        if Self::AVAILABLE {
            format!("run `lockgate toolchain install {}`", self.name)
        } else {
            format!("install {} {} with your package manager and put it on PATH", self.name, self.version)
        }
    }
}
