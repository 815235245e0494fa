//! Sets a cluster up for the operator.

use lockgate_cluster::Api;
use lockgate_cluster::api::{Failure, Kinds, side_by_side};
use lockgate_cluster::deploy::{self, Deployed, Options};
use lockgate_common::Result;
use serde_json::Value;

use crate::api::{API_VERSION, definitions};
use crate::assets::{CRDS, DEPLOYMENT, GUARD, GUESTS, OPERATOR};
use crate::copy::restore::{NEWBORN_PATIENCE, insist, not_yet};
use crate::operator;

/// All but the state key, which is made where it is kept. Without an `image` there is no Deployment.
pub fn manifests(image: Option<&str>) -> Vec<Value> {
    let mut objects: Vec<_> =
        [CRDS, GUARD, GUESTS, OPERATOR].into_iter().flat_map(|it| it.objects()).collect();
    if let Some(image) = image {
        for mut deployment in DEPLOYMENT.objects() {
            deployment["spec"]["template"]["spec"]["containers"][0]["image"] = image.into();
            objects.push(deployment);
        }
    }
    objects
}

/// Returns once every kind is served. Run again, it upgrades, and keeps the key.
pub async fn install(api: &Api, image: Option<&str>, options: &Options<'_>) -> Result<Deployed> {
    let options = Options { force: true, wait: None, ..options.clone() };
    let deployed = deploy::deploy(api, manifests(image), &options).await?;
    if let Some(error) = deployed.objects.iter().find_map(|entry| entry.error.clone()) {
        return Err(error);
    }
    operator::state_key(api).await?;
    let served = || async {
        let kinds = Kinds::of(api, vec![API_VERSION.to_owned()]).await?;
        let paths: Vec<_> =
            kinds.stored().iter().map(|it| format!("{}?limit=1", it.collection(None))).collect();
        if paths.len() < definitions().len() {
            return Err(not_yet("discovery does not list them"));
        }
        side_by_side(paths.iter().map(|path| api.get(path))).await.into_iter().try_for_each(|it| it.map(drop))
    };
    insist(NEWBORN_PATIENCE, |failure: &Failure| matches!(failure.code, 404 | 500..), served)
        .await
        .map_err(|failure| failure.error("the cluster does not serve the new kinds"))?;
    Ok(deployed)
}
