"""A chat model translates documents, and the segments of a catalogue, side by side as it does one by one."""

from dataclasses import replace

import pytest
import torch
import transformers

from dynfact import Job, Model, Search, Translator
from dynfact.backends.chat import backend as chat_backend
from dynfact.backends.chat.backend import default_batch_size
from dynfact.backends.protocol import Candidate, Lesson, Query, Settled

PAIR = ("en", "de")
DOCUMENTS = [["dog."], ["cat is old.", "it is big.", "dog is red."], ["book is new.", "it is old.", "cat."]]


@pytest.fixture
def model(tiny_chat_model, monkeypatch):
    """Its noise passes for translations, so that they become context. `passes` has the shape of each one's tokens."""
    monkeypatch.setattr(chat_backend, "read_reply", lambda reply, query, *_: Candidate(query.source.upper()))
    monkeypatch.setattr(chat_backend, "loops", lambda *_: False)
    monkeypatch.setattr(chat_backend.ChatBackend, "_stops", lambda _, query: (99, lambda it: len(it) == len(query.source)))  # fmt: skip
    model = Model(*PAIR, tiny_chat_model)
    model.network.generation_config.eos_token_id = None
    passes = model.passes = []
    model.network.register_forward_pre_hook(lambda _, args: passes.append(tuple(args[0].shape)))
    return model


def translator_of(model, batch_size):
    model.passes.clear()
    return Translator(*PAIR, model=model, search=Search(batch_size=batch_size))


def drafts_of(monkeypatch):
    """By each prompt's sentences, the log-probabilities of its reply."""
    found, original = {}, chat_backend.ChatBackend._candidate

    def noting(self, query, context, written):
        found[*context, query.source] = written.log_probs
        return original(self, query, context, written)

    monkeypatch.setattr(chat_backend.ChatBackend, "_candidate", noting)
    return found


def test_documents_share_their_steps_and_each_keeps_its_cache_when_the_first_has_ended(model, monkeypatch):
    drafts = drafts_of(monkeypatch)
    alone, read_alone = [], 0
    for document in DOCUMENTS:
        alone.append(translator_of(model, 1).translate(document).lines)
        read_alone += sum(tokens for _, tokens in model.passes)
    expected = {prompt: pytest.approx(log_probs, abs=1e-4) for prompt, log_probs in drafts.items()}
    drafts.clear()
    assert [it.lines for it in translator_of(model, 3).translate_documents(DOCUMENTS)] == alone
    assert drafts == expected and max(map(len, drafts)) == 3
    assert max(model.passes)[0] == 3
    assert sum(rows * tokens for rows, tokens in model.passes) <= read_alone


def test_a_catalogues_segments_share_a_batch_and_read_only_their_own_sentences(model, monkeypatch, tmp_path):
    sources = ["Dog is big.", "Cat is old.", "Book is red. It is new.", "Dog."]
    (tmp_path / "in.po").write_text("".join(f'msgid "{source}"\nmsgstr ""\n\n' for source in sources))
    drafts = drafts_of(monkeypatch)
    translator_of(model, 8).run(Job([tmp_path / "in.po"], *PAIR))
    assert [prompt for prompt in drafts if len(prompt) > 1] == [(Settled("Book is red.", "BOOK IS RED."), "It is new.")]
    assert max(model.passes)[0] == 3


def test_without_context_one_documents_sentences_share_a_batch(model, monkeypatch):
    drafts = drafts_of(monkeypatch)
    translator = Translator(*PAIR, model=model, context=0, adapt="off", memory={"it is big.": "es ist groß."})
    translator.translate(DOCUMENTS[1])
    assert list(drafts) == [("cat is old.",), ("dog is red.",)] and max(model.passes)[0] == 2


def test_a_batch_that_does_not_fit_is_halved_once_and_for_all(model):
    passages, refused = [[Query(source)] for source in DOCUMENTS[1] + DOCUMENTS[2]], []
    expected = model.backend(Search(batch_size=1)).draft(passages)

    def refuse(_, args):
        if len(args[0]) > 2:
            refused.append(len(args[0]))
            raise torch.OutOfMemoryError

    model.network.model.layers[1].register_forward_pre_hook(refuse)  # the first layer's cache has grown by then
    backend = model.backend(Search(batch_size=4))
    for _ in range(2):
        found = backend.draft(passages)
        assert found == [[replace(it, log_probs=pytest.approx(it.log_probs, abs=1e-4))] for (it,) in expected]
    assert refused == [4]


@pytest.mark.parametrize(("key_heads", "rows"), [(32, 8), (4, 16)])
def test_the_default_batch_is_smaller_where_the_cache_is_large(key_heads, rows):
    sizes = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 24, "num_attention_heads": 32}
    with torch.device("meta"):
        network = transformers.LlamaForCausalLM(transformers.LlamaConfig(num_key_value_heads=key_heads, **sizes))
    assert default_batch_size(network) == rows


def test_cudnns_attention_is_left_out_only_during_our_calls(model):
    seen = set()
    model.network.register_forward_pre_hook(lambda *_: seen.add(torch.backends.cuda.cudnn_sdp_enabled()))
    backend = model.backend(Search())
    backend.draft([[Query("dog.")]])
    backend.align("dog.", "hund.")
    backend.losses([Lesson(Query("dog."), "hund.")])
    assert seen == {False} and torch.backends.cuda.cudnn_sdp_enabled()
