//! What releases after the table's added, by the types of k8s.io/api, so that it is not called a mistake.
//!
//! Fields of `status` are left out, as no rule reads it.

use crate::Version;

/// The minor release, the type, and its new fields and values.
const ADDED: [(u32, &str, &[&str]); 31] = [
    (35, "CSIDriverSpec", &["serviceAccountTokenInSecrets"]),
    (35, "DeviceTaint", &["None"]),
    (35, "DeviceToleration", &["None"]),
    (35, "PodCertificateProjection", &["userAnnotations"]),
    (35, "PodSpec", &["workloadRef"]),
    (35, "Toleration", &["Gt", "Lt"]),
    (36, "BasicDevice", &["nodeAllocatableResourceMappings"]),
    (36, "CSIDriverSpec", &["preventPodSchedulingIfMissing"]),
    (36, "Device", &["nodeAllocatableResourceMappings"]),
    (36, "DeviceAttribute", &["bools", "ints", "strings", "versions"]),
    (36, "PodSpec", &["schedulingGroup"]),
    (37, "BasicDevice", &["nodeAllocatableResources"]),
    (37, "ClusterTrustBundleProjection", &["user"]),
    (37, "ConfigMapVolumeSource", &["defaultUser"]),
    (37, "Device", &["nodeAllocatableResources"]),
    (37, "DownwardAPIVolumeFile", &["user"]),
    (37, "DownwardAPIVolumeSource", &["defaultUser"]),
    (37, "EmptyDirVolumeSource", &["mode"]),
    (37, "GRPCAction", &["mode"]),
    (37, "HTTPGetAction", &["protocol"]),
    (37, "JobSpec", &["scheduling"]),
    (37, "KeyToPath", &["user"]),
    (37, "NodeSpec", &["podPreemptionPolicy"]),
    (37, "PodCertificateProjection", &["user"]),
    (37, "PodSpec", &["evictionResponders"]),
    (37, "ProjectedVolumeSource", &["defaultUser"]),
    (37, "ResourceSliceSpec", &["partitionTypeAttribute", "skipNodeOperations"]),
    (37, "SecretVolumeSource", &["defaultUser"]),
    (37, "ServiceAccountTokenProjection", &["user"]),
    (37, "StatefulSetUpdateStrategy", &["Recreate"]),
    (37, "VolumeMount", &["bindMountOptions"]),
];

/// The release that gave `record`, a type of the table, the field or value `word`.
pub(crate) fn added_in(record: &str, word: &str) -> Option<Version> {
    let name = record.rsplit('.').next()?;
    ADDED
        .iter()
        .find(|(_, owner, words)| *owner == name && words.contains(&word))
        .map(|(minor, ..)| Version(*minor))
}
