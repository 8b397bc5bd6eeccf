"""Run one command as two nodes on loopback, as each launcher would."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from tempfile import TemporaryFile


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def node(launcher, command, rank, port):
    """A node's command and variables. torchrun is the real one; for SLURM these are the variables that srun sets."""
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    if launcher == "lightning":
        return command, meeting | {"NODE_RANK": rank}
    if launcher == "slurm":
        job = {"JOB_ID": 7, "JOB_NAME": "swim", "NNODES": 2, "NTASKS": 2, "NTASKS_PER_NODE": 1, "LOCALID": 0}
        return command, meeting | {f"SLURM_{k}": v for k, v in (job | {"PROCID": rank, "NODEID": rank}).items()}
    options = ["--nnodes=2", f"--node-rank={rank}", "--master-addr=127.0.0.1", f"--master-port={port}"]
    return [sys.executable, "-m", "torch.distributed.run", *options, "--local-addr=127.0.0.1", *command[1:]], {}


def on_two_nodes(launcher, command, folder, status=0):
    """What each node printed."""
    port, processes = free_port(), []
    with ExitStack() as stack:
        for rank in (0, 1):
            own, variables = node(launcher, command, rank, port)
            variables = {k: str(v) for k, v in variables.items()} | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
            log = stack.enter_context(TemporaryFile("w+"))
            process = subprocess.Popen(own, cwd=folder, env=os.environ | variables, stdout=log, stderr=log)
            stack.callback(process.terminate)
            processes.append((process, log))
        printed = []
        for process, log in processes:
            process.wait(timeout=400)
            log.seek(0)
            printed.append(log.read())
            assert process.returncode == status, printed[-1][-4000:]
    return printed
