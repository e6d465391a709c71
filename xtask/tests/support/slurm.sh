#!/bin/bash
# Runs a one-node Slurm in the current folder, until it gets SIGTERM. It must be started in network and host-name
# namespaces of its own, so that nothing can reach it.
set -eu
ip link set lo up
hostname localhost
# The daemons look for an address other than 127.0.0.1.
ip addr add 127.0.0.2/8 dev lo
export SLURM_CONF=$PWD/slurm.conf
mkdir state spool
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 State=UNKNOWN
PartitionName=main Nodes=localhost Default=YES
PartitionName=other Nodes=localhost
END
trap 'scancel --user=root || true; kill -KILL $(jobs -p); wait' EXIT
PATH=$PATH:/usr/sbin
mungekey --keyfile="$PWD/munge.key"
munged --foreground --force --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" --pid-file="$PWD/munge.pid" \
    --seed-file="$PWD/munge.seed" &
until [ -S munge.socket ]; do sleep 0.1; done
slurmctld -D &
slurmd -D -N localhost &
until [ "$(sinfo --noheader --format=%t | sort -u)" = idle ]; do sleep 0.2; done
echo $$ >slurm.ready
wait
