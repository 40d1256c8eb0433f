"""Two workers on this machine, over loopback."""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from programs import TINY, spawn, train, training_flags, weights_of
from toy import changed

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("warm_programs")]

# Five batches an epoch, so that one worker gets a dummy at the end of each.
FLAGS = [
    "--arch=dynfact_doct",
    *TINY,
    "--train-subset=valid",
    "--batch-size=4",
    "--eval-bleu",
    "--adam-eps=1e-4",
]

# What fairseq does on several GPUs, where it counts them to know how many workers to spawn.
SPAWNER = """
from unittest.mock import patch
from fairseq_cli.train import cli_main

if __name__ == "__main__":
    with patch("torch.cuda.device_count", return_value=2):
        cli_main()
"""


def two_worker_flags(data, folder, updates):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    return [
        *(
            data,
            "--user-dir=dynfact",
            "--task=document_denoising",
            "--cpu",
            *training_flags(folder, updates),
            *FLAGS,
        ),
        *("--distributed-world-size=2", "--distributed-backend=gloo", "--ddp-backend=legacy_ddp"),
        f"--distributed-init-method={address}",
    ]


@pytest.fixture
def options(tmp_path):
    return {"cwd": tmp_path, "env": {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "OMP_NUM_THREADS": "1"}}


def test_a_wrapper_that_looks_for_unused_weights_finds_none(data, tmp_path, monkeypatch):
    """With `--find-unused-parameters`, torch's wrapper fails if a weight gets a gradient from outside its pass."""
    from fairseq.distributed import ModuleProxyWrapper
    from fairseq.trainer import Trainer

    def wrapped(trainer):
        if trainer._wrapped_model is None:
            own = torch.nn.parallel.DistributedDataParallel(trainer._model, find_unused_parameters=True)
            trainer._wrapped_model = ModuleProxyWrapper(own)
        return trainer._wrapped_model

    plain = train(data, tmp_path / "plain", 3, *FLAGS, task="document_denoising")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
    monkeypatch.setattr(Trainer, "model", property(wrapped))
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    try:
        found = train(data, tmp_path / "wrapped", 3, *FLAGS, task="document_denoising")
    finally:
        torch.distributed.destroy_process_group()
    assert not changed(weights_of(plain), weights_of(found))


def test_two_workers_update_as_one_with_update_freq_2_also_when_spawned_and_resumed(data, tmp_path, options):
    flags = two_worker_flags(data, tmp_path / "two", 4)

    def worker(rank):
        return spawn("fairseq-train", *flags, "--distributed-no-spawn", f"--distributed-rank={rank}", **options)

    with ThreadPoolExecutor() as pool:
        for result in pool.map(worker, range(2)):
            assert result.returncode == 0, result.stderr
    halfway = weights_of(tmp_path / "two/checkpoint_last.pt")

    (tmp_path / "spawner.py").write_text(SPAWNER)
    result = spawn(sys.executable, "spawner.py", *two_worker_flags(data, tmp_path / "two", 8), **options)
    assert result.returncode == 0, result.stderr
    assert "@ 4 updates" in result.stdout
    resumed = weights_of(tmp_path / "two/checkpoint_last.pt")

    for updates, found in [(4, halfway), (8, resumed)]:
        one = train(data, tmp_path / f"one{updates}", updates, *FLAGS, "--update-freq=2", task="document_denoising")
        torch.testing.assert_close(found, weights_of(one), atol=1e-5, rtol=0)
    assert changed(halfway, resumed)
