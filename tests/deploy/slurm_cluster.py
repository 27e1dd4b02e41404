"""A real Slurm, whose two nodes are on this machine."""

import contextlib
import getpass
import os
import socket

import pytest

from harness import TUMBLE, wait_until
from real_tools import Daemons, call, free_ports, is_listening

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.sock,cred_expire=5
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MailProg=/bin/true
ReturnToService=2
MaxArraySize=4  # So that six tasks take two arrays.
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=2
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=2
PartitionName=farm Nodes=ALL Default=YES State=UP
"""
ACCOUNTING = """
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort={ports[3]}
AccountingStoragePass={folder}/munge.sock
AccountingStorageEnforce=limits,qos
"""
DATABASE_CONFIG = """
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoInAddrAny
DbdHost={host}
DbdAddr=127.0.0.1
DbdPort={ports[3]}
SlurmUser={user}
PidFile={folder}/database.pid
StorageType=accounting_storage/mysql
StorageHost=localhost
"""


def queue(*flags, columns="%i"):
    return call("squeue", "--noheader", "--array", f"--format={columns}", *flags).splitlines()


def sacctmgr(*words):
    return call("sacctmgr", "--immediate", *words)


def start_accounting(daemons, facts):
    """Slurm enforces the caps of an association or a QOS only if it has its database."""
    folder, user = daemons.folder, facts["user"]
    call("mariadb-install-db", "--no-defaults", f"--datadir={folder}/mariadb")
    local = folder / "mariadb.sock"
    flags = [f"--datadir={folder}/mariadb", f"--socket={local}", f"--user={user}", "--skip-networking"]
    daemons.start("mariadbd", "--no-defaults", "--skip-grant-tables", *flags, ready=local.exists)
    (folder / "slurmdbd.conf").write_text(DATABASE_CONFIG.format(**facts))
    (folder / "slurmdbd.conf").chmod(0o600)
    variables = os.environ | {"MYSQL_UNIX_PORT": str(local)}
    daemons.start("slurmdbd", "-D", env=variables, ready=lambda: is_listening(facts["ports"][3]))
    sacctmgr("add", "cluster", "test")
    if user != "root":  # Slurm makes an association for root by itself.
        sacctmgr("add", "user", user, "account=root")


@contextlib.contextmanager
def running_slurm(folder, settings="", accounting=False):
    """Slurm's commands use this cluster until the context ends."""
    ports = free_ports(4)
    facts = {"host": socket.gethostname().split(".")[0], "user": getpass.getuser(), "folder": folder, "ports": ports}
    (folder / "slurm.conf").write_text((CONFIG + (ACCOUNTING if accounting else "") + settings).format(**facts))
    with Daemons(folder) as daemons, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_"))]:
            patch.delenv(name)
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        patch.setenv("TUMBLE_BIN", str(TUMBLE.parent))
        call("mungekey", "--create", "--keyfile", folder / "munge.key")
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        munge = folder / "munge.sock"
        daemons.start("munged", "--foreground", "--force", f"--socket={munge}", *files, ready=munge.exists)
        if accounting:
            start_accounting(daemons, facts)
        daemons.start("slurmctld", "-D", cwd=folder, ready=lambda: is_listening(ports[0]))
        for node in ("n1", "n2"):
            daemons.start("slurmd", "-D", "-N", node)
        wait_until(lambda: call("sinfo", "--noheader", "--format=%D %T").split() == ["2", "idle"])
        try:
            yield
        finally:
            call("scancel", "--partition=farm")
            wait_until(lambda: not queue())
