#!/usr/bin/env bash
# Usage: [CPUS=N] [GPUS=N] [SETTINGS=LINES] with_slurm.sh COMMAND...
# Runs the command beside a real Slurm of one node, which lives in a private folder and ends with it.
# It listens on the address of this machine's own name, which on Debian is loopback, and trusts only
# its own key. Its GPUs are only numbers to hand out. SETTINGS is added to slurm.conf.
set -euo pipefail
PATH=$PATH:/usr/sbin
cpus=${CPUS:-$(nproc)} gpus=${GPUS:-2} host=$(hostname -s) user=$(id -un)
folder=$(mktemp -d /tmp/slurm.XXXXXX)
export SLURM_CONF=$folder/slurm.conf
daemons=()

stop() {
  if ((${#daemons[@]} == 3)); then
    timeout 10 scancel --user "$user" || true
    for _ in {1..100}; do
      [[ $(timeout 10 squeue --noheader) ]] || break
      sleep 0.2
    done
  fi
  kill "${daemons[@]}" || true
  wait
  rm -rf "$folder"
}
trap stop EXIT

# await WHAT COMMAND...
await() {
  for _ in {1..600}; do
    "${@:2}" >/dev/null 2>&1 && return
    kill -0 "${daemons[-1]}" || break
    sleep 0.1
  done
  echo "$1 did not start" >&2
  tail -n 20 "$folder"/*.log >&2
  exit 1
}

node_is_idle() { [[ $(sinfo --noheader --format %t) == idle ]]; }

# Below the ports that the kernel hands out.
mapfile -t ports < <(comm -23 <(seq 20000 29999) <(ss -Htan | awk '{ sub(/.*:/, "", $4); print $4 }' | sort -u) |
  shuf -n 2)
mkdir "$folder"/{state,spool}
cat >"$SLURM_CONF" <<CONF
ClusterName=local
SlurmctldHost=$host
SlurmctldPort=${ports[0]}
SlurmdPort=${ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$user
SlurmdUser=$user
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
${SETTINGS:-}
NodeName=$host CPUs=$cpus Gres=gpu:$gpus
PartitionName=main Nodes=ALL Default=YES
CONF
# It uses no control groups. With v2, or left to look, slurmd would insist on having its own.
echo CgroupPlugin=cgroup/v1 >"$folder/cgroup.conf"
for ((gpu = 0; gpu < gpus; ++gpu)); do
  ln -s /dev/null "$folder/gpu$gpu"
  echo "Name=gpu File=$folder/gpu$gpu"
done >"$folder/gres.conf"

(umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
chmod 755 "$folder"
munged --foreground --force --key-file "$folder/munge.key" --socket "$folder/munge.socket" \
  --pid-file "$folder/munge.pid" --seed-file "$folder/munge.seed" 2>"$folder/munged.log" &
daemons+=($!)
await munged munge --no-input --socket "$folder/munge.socket"
slurmctld -D -c >"$folder/slurmctld.log" 2>&1 &
daemons+=($!)
await slurmctld scontrol ping
slurmd -D >"$folder/slurmd.log" 2>&1 &
daemons+=($!)
await slurmd node_is_idle
"$@"
