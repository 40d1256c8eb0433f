"""What adapting to 8 documents launches and waits for on the stand-in device. test_together.py runs this."""

import pytest
import stand_in
import torch
from toy import random_sentences, tiny_model

from dynfact import Denoising, Retrieval
from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.adaptation.retrieval.retriever import Recollection, Retriever
from dynfact.decoding.sources import as_sources, encode_sources
from dynfact.memory.translation_memory import open_memory

DOCUMENTS = [random_sentences(3 + seed, seed) for seed in range(8)]


@pytest.fixture
def device():
    with stand_in.in_use() as name:
        yield name


def cost(work):
    """The operations that it launches, and its waits."""
    stand_in.waits.clear()
    stand_in.launches.clear()
    work()
    return len(stand_in.launches), len(stand_in.waits)


@pytest.mark.parametrize("architecture", ["sentence", "concat", "doct"])
def test_eight_documents_are_denoised_and_encoded_at_the_cost_of_two(architecture, device):
    model = tiny_model((architecture, {}), blended=True, adapter=True).to(device)
    denoiser, learnt = Denoiser(model, Denoising(copies=2), reports_loss=False), []

    def work(documents):
        learnt[:] = [changes for changes, _ in denoiser.learn_each(documents)]
        with torch.no_grad():
            encoded = encode_sources(model, list(map(as_sources, documents, learnt)), None, 1000)
            model.source_states(encoded, encoded.batch.rows, None)

    (few, few_waits), (many, many_waits) = (cost(lambda count=count: work(DOCUMENTS[:count])) for count in (2, 8))
    assert 100 < many <= 1.1 * few
    assert many_waits == few_waits


@pytest.mark.parametrize("architecture", ["han", "san", "gcnmt"])
def test_documents_share_the_sentence_encoder_before_their_own_context_modules(architecture, device):
    model, rows = tiny_model((architecture, {}), adapter=True).to(device), []
    model.transformer.encoder.register_forward_hook(lambda module, inputs, output: rows.append(len(output.mask)))
    Denoiser(model, Denoising(copies=1), reports_loss=False).learn_each(DOCUMENTS[:3])
    assert rows == [3 + 4 + 5]


def test_a_step_waits_at_most_three_times(device):
    model = tiny_model(blended=True, adapter=True).to(device)
    denoisers = [Denoiser(model, Denoising(copies=copies), reports_loss=False) for copies in (1, 2)]
    (_, one), (_, two) = (cost(lambda own=own: own.learn_each(DOCUMENTS)) for own in denoisers)
    assert two - one <= 3


@pytest.mark.parametrize("architecture", ["sentence", "han"])
def test_the_device_learns_what_the_processor_learns_also_with_dropout(architecture, device):
    results = []
    for where in ("cpu", device):
        model = tiny_model((architecture, {}), blended=True, adapter=True).to(where)
        learnt = Denoiser(model, Denoising(copies=2, lr=0.5), reports_loss=False).learn_each(DOCUMENTS[:3])
        results.append([{name: own.cpu() for name, own in changes.values.items()} for changes, _ in learnt])
    torch.testing.assert_close(*results)


def test_a_memory_reads_the_pairs_of_eight_documents_in_one_pass(device):
    model = tiny_model(blended=True).to(device)
    texts = [list(map(model.vocabulary.source.decode, document)) for document in DOCUMENTS]
    memory = open_memory([{text: text for own in texts for text in own}], ("en", "de"))

    def work(count):
        retriever = Retriever(model, Retrieval())
        adapted = retriever.adapt([(Recollection(retriever, memory), own, own) for own in texts[:count]])
        assert all(own.neighbours for guidance, _ in adapted for own in guidance)

    (one, one_waits), (eight, eight_waits) = (cost(lambda count=count: work(count)) for count in (1, 8))
    assert 100 < eight <= one + 7 * 20  # a table is put together in a few operations
    assert eight_waits == one_waits <= 2
