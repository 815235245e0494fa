//! The manifests that are built into the binary.

use lockgate_cluster::object;
use lockgate_common::{Error, OrFail, Result};
use serde::Serialize;
use serde_json::Value;

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Asset {
    pub name: &'static str,
    pub about: &'static str,
    /// `None` for the definitions, which are generated.
    #[serde(skip)]
    text: Option<&'static str>,
}

pub const CRDS: Asset = Asset { name: "crds", about: "The CustomResourceDefinitions", text: None };
pub const OPERATOR: Asset = Asset {
    name: "operator",
    about: "The operator's namespaces, RBAC and admission fence",
    text: Some(include_str!("../assets/operator.yaml")),
};
pub const GUARD: Asset = Asset {
    name: "guard",
    about: "The admission policies of every replica",
    text: Some(include_str!("../assets/guard.yaml")),
};
pub const GUESTS: Asset = Asset {
    name: "guests",
    about: "The roles viewer, deployer and admin",
    text: Some(include_str!("../assets/guests.yaml")),
};
pub const DEPLOYMENT: Asset = Asset {
    name: "deployment",
    about: "The operator's Deployment",
    text: Some(include_str!("../assets/deployment.yaml")),
};
pub const AGENT: Asset = Asset {
    name: "agent",
    about: "A sample namespace, ServiceAccount and Role for an agent",
    text: Some(include_str!("../assets/agent.yaml")),
};
pub const GRANT: Asset =
    Asset { name: "grant", about: "A sample ReplicaGrant", text: Some(include_str!("../assets/grant.yaml")) };

pub const ALL: [Asset; 7] = [CRDS, OPERATOR, GUARD, GUESTS, DEPLOYMENT, AGENT, GRANT];

impl Asset {
    /// With or without `.yaml`.
    pub fn named(name: &str) -> Result<Self> {
        let found = ALL.into_iter().find(|asset| asset.name == name.trim_end_matches(".yaml"));
        found.ok_or_else(|| Error::unknown("asset", name, ALL.map(|asset| asset.name)))
    }

    pub fn yaml(self) -> Result<String> {
        self.text.map_or_else(|| to_yaml(&self.objects()), |text| Ok(text.to_owned()))
    }

    pub fn objects(self) -> Vec<Value> {
        self.text.map_or_else(crate::api::definitions, |text| object::parse(text).expect("an asset is valid"))
    }
}

pub fn to_yaml(objects: &[Value]) -> Result<String> {
    serde_saphyr::to_string_multiple(objects).or_fail(|| "cannot write the manifests")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_asset_reads_back_from_its_yaml() {
        for asset in ALL {
            let objects = asset.objects();
            assert!(!objects.is_empty());
            assert_eq!(object::parse(&to_yaml(&objects).unwrap()).unwrap(), objects, "{}", asset.name);
        }
    }

    #[test]
    fn admission_refuses_the_marks_that_a_copy_loses() {
        let variables = &GUARD.objects()[0]["spec"]["variables"];
        let listed = variables[3]["expression"].as_str().unwrap().replace('\'', "\"");
        assert_eq!(serde_json::from_str::<Vec<String>>(&listed).unwrap(), crate::copy::defuse::CLAIMS);
    }
}
