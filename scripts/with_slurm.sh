#!/bin/bash
# Start a real single-node Slurm, run a command (by default a shell) beside it, and stop it again.
#
#   sudo apt-get install --no-install-recommends slurmctld slurmd slurmdbd slurm-client mariadb-server iproute2
#   sudo scripts/with_slurm.sh .venv/bin/pytest tests/jobs/on_slurm.py
#
# It all lives in namespaces of its own: the only network is a private loopback, and the kernel ends every
# daemon and job when the command is over. The machine's own Slurm settings are left alone.
set -euo pipefail

if [[ $$ != 1 || -z ${PHYTOLAB_SLURM:-} ]]; then
    [[ $EUID == 0 ]] || { echo "Slurm's daemons need root: run this with sudo." >&2; exit 1; }
    for program in slurmctld slurmd slurmdbd sbatch munged mariadbd ip; do
        command -v $program >/dev/null || { echo "$program is missing: see the top of $0." >&2; exit 1; }
    done
    PHYTOLAB_SLURM=$(mktemp -d) && export PHYTOLAB_SLURM
    trap 'rmdir "$PHYTOLAB_SLURM"' EXIT
    setpriv --pdeathsig KILL unshare --net --uts --pid --mount-proc --kill-child bash "$0" "$@"
    exit
fi

state=$PHYTOLAB_SLURM
export SLURM_CONF=$state/slurm.conf MYSQL_UNIX_PORT=$state/mariadb.socket

await() {
    for _ in {1..240}; do
        "$@" &>/dev/null && return
        sleep 0.5
    done
    tail -n 20 "$state"/*.log >&2
    echo "Slurm did not start: $* kept failing." >&2
    exit 1
}
node_is_idle() { [[ $(sinfo --noheader --partition=main --format=%t) == idle ]]; }

mount -t tmpfs tmpfs "$state"
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, getaddrinfo takes IPv4 to be switched off

cat >"$state/slurm.conf" <<END
ClusterName=phytolab
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$state/munge.socket,cred_expire=10
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
AccountingStorageType=accounting_storage/slurmdbd
AccountingStoragePass=$state/munge.socket
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=2,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=5
MailProg=/bin/true
NodeName=localhost CPUs=8 RealMemory=32768
PartitionName=main Nodes=localhost Default=YES PriorityTier=1
PartitionName=urgent Nodes=localhost PriorityTier=2
END
# submitit learns of a killed job from sacct, which needs the accounting daemon and its database.
install -m 600 /dev/stdin "$state/slurmdbd.conf" <<END
DbdHost=localhost
SlurmUser=root
AuthInfo=socket=$state/munge.socket
PidFile=$state/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageUser=root
END

mkdir "$state"/{controller,node,database}
mungekey --keyfile="$state/munge.key"
munged --foreground --force --key-file="$state/munge.key" --socket="$state/munge.socket" \
    --pid-file="$state/munged.pid" --seed-file="$state/munge.seed" &>"$state/munged.log" &
mariadbd --no-defaults --user=root --datadir="$state/database" --socket="$MYSQL_UNIX_PORT" \
    --skip-networking --skip-grant-tables &>"$state/mariadbd.log" &
await test -S "$state/munge.socket" -a -S "$MYSQL_UNIX_PORT"
slurmdbd -D &>"$state/slurmdbd.log" &
await sacctmgr list cluster
slurmctld -D &>"$state/slurmctld.log" &
slurmd -D &>"$state/slurmd.log" &
await node_is_idle

status=0
"${@:-bash}" || status=$?
exit $status
