#!/usr/bin/env bash
# Runs a command as root in namespaces and cgroups of its own, where a kubelet cannot touch the machine.
# Processes, mounts and networks end with the namespaces. The cgroups are removed here.
set -euo pipefail

# The kubelet insists on these values, and they belong to the whole machine.
settings=(
  vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000
)

# Prints each hierarchy's mount point, and this process's cgroup in it.
own_cgroups() {
  local mount type options
  while read -r mount type options; do
    while IFS=: read -r _ controllers path; do
      if [[ $type == cgroup2 && -z $controllers || $type == cgroup && ,$options, == *,"$controllers",* ]]; then
        echo "$mount $mount${path%/}"
      fi
    done </proc/self/cgroup
  done < <(findmnt --noheadings --list --types cgroup,cgroup2 --output TARGET,FSTYPE,FS-OPTIONS)
}

host_settings() {
  for setting in "${settings[@]}"; do cat "/proc/sys/${setting%=*}"; done
}

remove_cgroups() {
  while read -r _ child; do
    # The last processes of a namespace take a moment to go.
    for _ in {1..100}; do
      [[ -d $child ]] || break
      find "$child" -depth -type d -exec rmdir {} + 2>/dev/null || sleep 0.1
    done
    [[ ! -d $child ]] || { echo "the cgroup $child was left behind" >&2; exit 1; }
  done <<<"$CGROUPS"
  [[ $(host_settings) == "$before" ]] || { echo "a setting of the host has changed" >&2; exit 1; }
}

outside() {
  [[ $EUID == 0 ]] || { echo "a node needs root" >&2; exit 1; }
  before=$(host_settings)
  CGROUPS=$(own_cgroups | sed "s|\$|/lockgate-pods-$$|")
  export CGROUPS
  trap remove_cgroups EXIT
  (
    while read -r _ child; do
      mkdir "$child"
      for file in cpuset.cpus cpuset.mems; do
        [[ ! -f $child/$file ]] || cat "$child/../$file" >"$child/$file"
      done
      echo "$BASHPID" >"$child/cgroup.procs"
    done <<<"$CGROUPS"
    exec setpriv --pdeathsig KILL unshare --net --mount --pid --cgroup --uts --ipc --kill-child --mount-proc \
      bash "$0" --inside "$@"
  )
}

inside() {
  while read -r mount child; do mount --bind "$child" "$mount"; done <<<"$CGROUPS"
  for folder in /run /var/lib /var/log; do mount -t tmpfs tmpfs "$folder"; done
  # Shared only among the mounts of this namespace: unshare has made them all private first.
  mount --make-rshared /
  mkdir /run/settings /run/tmp
  for setting in "${settings[@]}"; do
    copy=$(mktemp -p /run/settings)
    echo "${setting#*=}" >"$copy"
    mount --bind "$copy" "/proc/sys/${setting%=*}"
  done
  ip link set lo up
  # This shell stays, as the first process, to reap the orphans.
  TMPDIR=/run/tmp LOCKGATE_TEST_SANDBOX=1 "$@" &
  wait $!
}

PATH=$PATH:/usr/sbin:/sbin
if [[ ${1-} == --inside ]]; then inside "${@:2}"; else outside "$@"; fi
