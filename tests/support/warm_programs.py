"""The shell examples start dozens of programs, and most of each one's time is imports.

So their tests put stand-ins on the PATH, which have a process that has done the imports fork and run the real script.
"""

import atexit
import json
import logging
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
import traceback
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from pathlib import Path

PROGRAMS = ["dynfact", "fairseq-preprocess", "fairseq-train", "fairseq-hydra-train", "fairseq-generate", "python"]
STAND_IN = """#!{python} -S
import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as connection:
    connection.connect({address!r})
    socket.send_fds(connection, [b"."], [0, 1, 2])
    connection.sendall(json.dumps([sys.argv, os.getcwd(), dict(os.environ)]).encode() + b"\\n")
    sys.exit(int(connection.recv(8) or 1))
"""


def shorten_fairseqs_start():
    """Hydra composes the same defaults and parses nearly the same overrides for every run, slowly."""
    import torch
    from fairseq.dataclass import utils
    from hydra._internal.config_loader_impl import ConfigLoaderImpl
    from hydra.core.override_parser.overrides_parser import OverridesParser

    compose, parse = utils.compose, cache(OverridesParser.create().parse_override)
    defaults = cache(lambda name, groups: compose(name, overrides=list(groups), strict=False))

    def from_defaults(name, overrides, strict):
        groups = tuple(it for it in overrides if "." not in it.partition("=")[0])
        config = deepcopy(defaults(name, groups))
        ConfigLoaderImpl._apply_overrides_to_config([parse(it) for it in overrides if it not in groups], config)
        return config

    utils.compose = from_defaults
    # At each update's seeding, a device that is not there would note a traceback.
    for device in (torch.cuda, torch.xpu, torch.mtia):
        if not device.is_available():
            device.manual_seed_all = lambda seed: None


@contextmanager
def stand_ins(folder):
    """Fills the folder, for the PATH."""
    address = str(folder / "socket")
    for name in PROGRAMS:
        (folder / name).write_text(STAND_IN.format(python=sys.executable, address=address))
        (folder / name).chmod(0o755)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        command = [sys.executable, __file__, str(listener.fileno())]
        with subprocess.Popen(
            command, pass_fds=[listener.fileno()], env=os.environ | {"OMP_NUM_THREADS": "1"}
        ) as server:
            listener.close()
            try:
                yield
            finally:
                server.kill()


def serve(listener):
    import gc

    import fairseq.options
    import torch._dynamo  # noqa: F401  (every optimiser imports it)
    from fairseq.dataclass.utils import convert_namespace_to_omegaconf

    import dynfact.api.translator  # noqa: F401

    shorten_fairseqs_start()
    convert_namespace_to_omegaconf(
        fairseq.options.parse_args_and_arch(fairseq.options.get_training_parser(), ["data", "--arch=transformer"])
    )
    logging.getLogger().handlers.clear()  # each program sets up its own
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        connection, _ = listener.accept()
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            take_over(connection)
        connection.close()


def take_over(connection):
    for number, descriptor in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(descriptor, number)
        os.close(descriptor)
    sys.argv, folder, environment = json.loads(connection.makefile().readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    threading.Thread(target=lambda: connection.recv(1) or os._exit(1), daemon=True).start()  # the stand-in was killed
    status = 0
    try:
        run()
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        status = traceback.format_exc()
    if not isinstance(status, int):
        print(status, file=sys.stderr)
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    connection.sendall(str(status if isinstance(status, int) else 1).encode())
    os._exit(0)


def run():
    name = Path(sys.argv[0]).name
    if name != "python":
        sys.argv[0] = str(Path(sys.executable).with_name(name))
    else:
        del sys.argv[0]
    if sys.argv[0] in ("-c", "-"):
        exec(sys.argv.pop(1) if sys.argv[0] == "-c" else sys.stdin.read(), {"__name__": "__main__"})
    else:
        sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
