#!/usr/bin/env bash
# Starts containerd and a kubelet, and loads one image. It runs inside sandbox.sh, which ends them.
set -euo pipefail
kubelet=$1 kubeconfig=$2 image=$3
address=10.0.0.1
mkdir -p /run/node/{networks,image,layer/bin,layer/tmp}
cd /run/node

# A node's address may not be a loopback one.
ip link add node type bridge
ip address add "$address/24" dev node
ip link set node up

cat >networks/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "isGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
cat >containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$image"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$PWD/networks" }
END
containerd --config containerd.toml &>containerd.log &

cp /bin/busybox layer/bin/
for applet in $(/bin/busybox --list); do [[ -e layer/bin/$applet ]] || ln -s busybox "layer/bin/$applet"; done
chmod 1777 layer/tmp
tar --create --file image/layer.tar --directory layer .
cat >image/config.json <<END
{"os": "linux", "architecture": "amd64", "config": {"Env": ["PATH=/bin"], "Cmd": ["sleep", "1000000"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <image/layer.tar | cut -c-64)"]}}
END
echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$image\"], \"Layers\": [\"layer.tar\"]}]" >image/manifest.json
tar --create --file image.tar --directory image config.json manifest.json layer.tar
for _ in {1..600}; do [[ -S /run/containerd/containerd.sock ]] && break || sleep 0.1; done
ctr --namespace k8s.io images import image.tar >/dev/null || { tail containerd.log >&2; exit 1; }

cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: "${kubeconfig%/*}/pki/ca.crt"}}
cgroupDriver: cgroupfs
failSwapOn: false
makeIPTablesUtilChains: false
protectKernelDefaults: true
oomScoreAdj: 0
maxOpenFiles: $(ulimit -Hn)
resolvConf: ""
volumePluginDir: $PWD/volume-plugins
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
END
"$kubelet" --config kubelet.yaml --kubeconfig "$kubeconfig" --hostname-override node --node-ip "$address" \
  &>kubelet.log &
