//! A quota that is lower than what is in use.

use lockgate_cluster::json::Fields;
use lockgate_cluster::object::Id;
use serde_json::Value;

use crate::fault::Fault;
use crate::rules;
use crate::world::World;

/// Nothing is evicted, but a Pod that ends is not replaced.
pub(crate) fn overdrawn(quota: &Value, world: &World) -> Vec<Fault> {
    let id = Id::of(quota);
    let fault = |(name, hard): (&String, &Value)| {
        let (hard, used) = (hard.as_str()?, quota["status"]["used"][name].as_str()?);
        let message = format!("allows {name}={hard}, but {used} are in use, so what ends cannot be replaced");
        let fault = Fault { detail: name.clone(), ..Fault::new(&rules::QUOTA, &id, message) };
        let neighbours =
            world.workloads().map(|(other, _)| other).filter(|other| other.namespace == id.namespace);
        let is_of_pods = name.ends_with("pods")
            || ["cpu", "memory", "gpu", "ephemeral"].iter().any(|it| name.contains(it));
        (quantity(used)? > quantity(hard)? * (1.0 + 1e-12)).then(|| {
            fault.suspecting(neighbours.cloned()).near([name.as_str(), "replicas"]).warning_if(!is_of_pods)
        })
    };
    quota.entries("/spec/hard").filter_map(fault).collect()
}

/// A quantity as the API server writes it, such as `1500m`, `2Gi` or `12e6`.
fn quantity(text: &str) -> Option<f64> {
    let (number, suffix) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let power = |letters: &str, letter: &str| {
        letters.find(letter).filter(|_| !letter.is_empty()).map(|place| place as i32)
    };
    let scale = match suffix.strip_suffix('i') {
        _ if suffix.is_empty() => 1.0,
        Some(letter) => 1024_f64.powi(power(" KMGTPE", letter)?),
        None => 1000_f64.powi(power("num kMGTPE", suffix)? - 3),
    };
    Some(number.parse::<f64>().ok()? * scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_read_in_every_notation() {
        let read = ["3", "1500m", "2k", "2Ki", "1Gi", "12e6", "1E", "2Xi", "lots"].map(quantity);
        assert_eq!(read[..7], [3.0, 1.5, 2e3, 2048.0, 1_073_741_824.0, 12e6, 1e18].map(Some));
        assert_eq!(read[7..], [None, None]);
    }
}
