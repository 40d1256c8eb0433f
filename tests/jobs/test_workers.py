"""Several workers on one job: as threads for speed, and as two nodes under torchrun over loopback."""

import json
import logging
import random
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
import torch
from programs import assert_refused, dynfact, spawn
from toy import long_document

from dynfact import DynfactError, Job, Model, Translator
from dynfact.cli import translate
from dynfact.jobs import translating
from dynfact.jobs.ledger import Ledger
from dynfact.jobs.workers import Team, ending_together, joined_team, process_group, shares_by_size
from dynfact.translation import loop

PAIR = ("en", "de")
SIZES = {"a.txt": 2, "b.txt": 9, "c.md": 7, "d.txt": 1}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()
    for name, size in SIZES.items():
        Path("docs", name).write_text("".join(f"{it}\n\n" for it, _ in long_document(random.Random(size), size)))


@pytest.fixture(scope="module")
def translator(adapter_checkpoint):
    return Translator(*PAIR, model=Model(*PAIR, adapter_checkpoint), beam=2)


def groups_of(size):
    store = torch.distributed.HashStore()
    with ThreadPoolExecutor(size) as pool:
        return list(pool.map(lambda rank: process_group(store, rank, size, "127.0.0.1"), range(size)))


def teams_of(size):
    """Each on a node of its own."""
    return list(map(Team, groups_of(size)))


def outcomes(teams, work):
    """For each worker, its error's message or None."""

    def run(team):
        with ending_together(team):
            work(team)

    with ThreadPoolExecutor(len(teams)) as pool:
        futures = [pool.submit(run, team) for team in teams]
    return [future.exception() and str(future.exception()) for future in futures]


def job_for(team, source="docs", output="many", **options):
    return Job([source], *PAIR, output=output, report=f"{output}.json", team=team, **options)


def results(output):
    files = {path.name: path.read_bytes() for path in Path(output).iterdir()}
    return files, json.loads(Path(f"{output}.json").read_text())


def test_documents_are_shared_by_size():
    assert shares_by_size({0: 2, 1: 9, 2: 7, 3: 1, 5: 3}, 2) == [[0, 1], [2, 3, 5]]
    assert shares_by_size({4: 1}, 3) == [[4], [], []]


@pytest.mark.parametrize("workers", [2, 5])
def test_output_and_report_are_those_of_one_worker(translator, monkeypatch, workers):
    translator.run(job_for(None, output="one"))
    groups, work = [], translating.Documents.translate
    monkeypatch.setattr(translating.Documents, "translate", lambda *given: groups.append(given[1]) or work(*given))
    assert not any(outcomes(teams_of(workers), lambda team: translator.run(job_for(team))))
    assert results("many") == results("one")
    assert sorted(groups) == ([[0, 2, 3], [1]] if workers == 2 else [[0], [1], [2], [3]])


def test_a_job_without_documents_ends(translator):
    Path("empty.txt").touch()
    assert outcomes(teams_of(2), lambda team: translator.run(job_for(team, "empty.txt"))) == [None, None]
    assert Path("many").read_text() == ""


@pytest.mark.parametrize("workers", [1, 3])
def test_a_workers_error_ends_the_job_and_any_number_of_workers_resume_it(translator, monkeypatch, workers):
    monkeypatch.setattr(loop, "GUIDED_WINDOW", 3)
    monkeypatch.setattr(loop, "WINDOW_BATCHES", 0)
    translator.run(job_for(None, output="one"))
    saved, add = [], Ledger.add_sentences

    def failing(ledger, number, sentences):
        add(ledger, number, sentences)
        if number == 2:
            raise DynfactError("the disk is on fire")

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "add_sentences", failing)
        assert outcomes(teams_of(2), lambda team: translator.run(job_for(team))) == ["worker 1: the disk is on fire"] * 2  # fmt: skip
    monkeypatch.setattr(Ledger, "add_sentences", lambda *given: saved.append((given[1], *given[2])) or add(*given))
    teams = teams_of(workers)
    assert not any(outcomes(teams, lambda team: translator.run(job_for(team if workers > 1 else None, resume=True))))
    assert [keys for number, *keys in saved if number == 2] == [["3", "4", "5"]]
    assert results("many") == results("one")


def test_a_worker_that_dies_ends_the_others(translator):
    teams = list(map(Team, groups_of(2)[:1]))
    assert outcomes(teams, lambda team: translator.run(job_for(team))) == ["a worker has died or cannot be reached"]


def test_an_error_is_raised_once_on_a_node():
    teams = teams_of(2)
    teams[1].local_rank = 1
    errors = outcomes(teams, lambda team: 1 / 0 if team.rank else team.receive(wait=True))
    assert errors == ["worker 1: ZeroDivisionError: division by zero", None]


def test_a_node_with_other_files_is_refused(translator):
    sources = ["docs", "docs/a.txt"]
    first, second = outcomes(teams_of(2), lambda team: translator.run(job_for(team, sources[team.rank])))
    assert first == second == "worker 1: every node needs the same command and files, but these differ: input"


def test_a_worker_ends_with_torchrun(monkeypatch):
    teams = teams_of(2)
    monkeypatch.setattr("os.getppid", lambda: -1)
    assert outcomes(teams, lambda team: team.receive(wait=True)) == ["torchrun has ended"] * 2


@pytest.mark.parametrize(("arguments", "cause"), [(["docs", "--cache=c.json"], "--cache"), (["-"], "standard input")])
def test_what_workers_cannot_share_is_refused(monkeypatch, arguments, cause):
    monkeypatch.setattr(translate, "joined_team", lambda: ending_together(*teams_of(1)))
    assert_refused(dynfact("translate", *arguments, "-s", "en", "-t", "de", "-o", "out", "--device=cpu"), cause)


def test_each_worker_takes_its_own_gpu_unless_one_is_named(monkeypatch):
    taken = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", taken.append)
    for device, local_rank in [("auto", 1), ("cuda", 0), ("cuda", 3), ("cuda:0", 1), ("cpu", 1)]:
        with ending_together(Team(*groups_of(1), local_rank)) as team:
            team.take_gpu(device)
    assert taken == [1, 0, 1]


def test_on_one_node_workers_listen_on_loopback_and_keep_their_texts_out_of_the_store(monkeypatch):
    store, listening = torch.distributed.FileStore("store"), set()
    ranks, before = iter(range(2)), set(psutil.Process().net_connections())
    monkeypatch.setattr(torch.distributed, "rendezvous", lambda *_, **__: iter([(store, next(ranks), 2)]))
    monkeypatch.setattr(logging.getLogger("dynfact"), "setLevel", lambda level: None)
    for name, value in {"TORCHELASTIC_RUN_ID": "a", "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2, "LOCAL_RANK": 0}.items():
        monkeypatch.setenv(name, str(value))

    def work(_):
        with joined_team() as team:
            if team.rank:
                return team.send({"text": "confidential"})
            new = set(psutil.Process().net_connections()) - before
            listening.update(it.laddr.ip for it in new if it.status == "LISTEN")
            return team.receive(wait=True)["text"]

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(work, range(2))) == {None, "confidential"}
    assert listening == {"127.0.0.1"}
    assert b"confidential" not in Path("store").read_bytes()


@pytest.mark.slow
def test_two_nodes_under_torchrun(adapter_checkpoint):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        meeting = ["--nnodes=2", "--master-addr=127.0.0.1", f"--master-port={probe.getsockname()[1]}"]
    command = ["translate", "docs", "-s", "en", "-t", "de", "--model", adapter_checkpoint]

    def node(rank):
        flags = [*meeting, f"--node-rank={rank}", "-m", "dynfact", *command, "-o", "many", "--report=many.json"]
        return spawn("torchrun", *flags, env={"OMP_NUM_THREADS": "1"})

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(node, range(2))
    assert (first.returncode, second.returncode) == (0, 0), first.stderr + second.stderr
    summary = dynfact(*command, "-o", "one", "--report=one.json").stderr.splitlines()[-1]
    assert "2 workers share the documents: 1, 3" in first.stderr
    assert (first.stderr.count(summary), second.stderr.count(summary)) == (1, 0)
    assert results("many") == results("one")
