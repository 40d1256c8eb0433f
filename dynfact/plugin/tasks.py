"""The tasks `document_translation` and `document_denoising`."""

import math
import os
import zlib
from argparse import ArgumentParser, Namespace
from collections import Counter
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import fairseq.tasks
import torch
from fairseq.data import iterators
from fairseq.optim.amp_optimizer import AMPOptimizer
from fairseq.tasks import LegacyFairseqTask, register_task
from omegaconf import DictConfig
from torch import Tensor

from dynfact.adaptation.denoising.settings import Denoising
from dynfact.adaptation.flags import given_flags
from dynfact.errors import DynfactError
from dynfact.models.context.base import DocumentModel
from dynfact.models.importers.stock_vocabulary import lacks_codes, verbatim
from dynfact.models.stored import checkpoint_entry, describe_checkpoint
from dynfact.plugin import criterion as our_criterion
from dynfact.plugin import muon
from dynfact.plugin.checkpoints import (
    check_overrides,
    check_training_start,
    import_stock,
    model_to_load_into,
    overridden,
    vocabulary_with,
)
from dynfact.plugin.command_line import add_task_flags, finish_when_parsed
from dynfact.plugin.configs import hub_flags, training_flags
from dynfact.plugin.datasets import (
    Buffer,
    Limits,
    Passage,
    SubwordDictionary,
    TextDictionary,
    TrainingPieces,
    WholeDocuments,
)
from dynfact.plugin.generator import DocumentGenerator
from dynfact.plugin.model import FairseqDocumentModel, build_from_flags
from dynfact.plugin.preprocessed import Data, is_preprocessed, open_data, read_split
from dynfact.plugin.search_flags import ValidationBleu
from dynfact.plugin.stock_flags import refuse
from dynfact.storage import MANIFEST

Step = tuple[Tensor, int, dict[str, Any]]


@register_task("document_translation")
class DocumentTranslationTask(LegacyFairseqTask):
    """Translate documents that `dynfact prepare` or `fairseq-preprocess` has binarised."""

    trains_adapter = False

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        finish_when_parsed(parser, add_task_flags(parser, cls.trains_adapter))

    def __init__(self, args: Namespace) -> None:
        super().__init__(args)
        self.generating = hasattr(args, "beam") and hasattr(args, "path")  # `from_pretrained` may be given a beam
        folder = Path(args.data)
        has_own_steps = getattr(args, "bpe", None) and not (folder / MANIFEST).is_file()
        self.in_subwords = is_preprocessed(folder) or bool(has_own_steps)
        """Whether text comes and goes in the user's own subwords, as in stock fairseq."""
        for name in ("bpe", "tokenizer"):
            if getattr(args, name, None) and not self.in_subwords:
                raise DynfactError(f"--{name} is not needed: a dynfact model reads and writes plain text")
        self.overrides = getattr(args, "model_overrides", "{}")
        if self.overrides != "{}":
            check_overrides(args, self.data)
        self.bleu: ValidationBleu | None = None
        self.saved: dict[str, Any] = {}
        self.lines_read = 0  # by fairseq-interactive
        self.networks: list[DocumentModel] = []

    @cached_property
    def data(self) -> Data:
        return open_data(self.args)

    @property
    def _has_data(self) -> bool:
        """`from_pretrained` may name only the checkpoint's folder, and the checkpoint has its vocabulary."""
        return self.generating or Path(self.args.data, MANIFEST).is_file() or any(Path(self.args.data).glob("*.idx"))

    @property
    def network(self) -> DocumentModel:
        return self.networks[-1]

    @cached_property
    def dictionaries(self) -> tuple[SubwordDictionary, SubwordDictionary]:
        vocabulary = self.network.vocabulary if self.networks else self.data.vocabulary
        kind: type[SubwordDictionary] = TextDictionary
        if self.in_subwords:
            kind, vocabulary = SubwordDictionary, verbatim(vocabulary)
        return kind(vocabulary.source, vocabulary), kind(vocabulary.target, vocabulary)

    @property
    def source_dictionary(self) -> SubwordDictionary:
        return self.dictionaries[0]

    @property
    def target_dictionary(self) -> SubwordDictionary:
        return self.dictionaries[1]

    def build_tokenizer(self, cfg: Any) -> Any:
        """Moses needs the languages, which the user may have left to the data."""
        if isinstance(cfg, DictConfig) and "source_lang" in cfg:
            cfg.source_lang, cfg.target_lang = (own.tokenizer.language for own in self.dictionaries)
        return super().build_tokenizer(cfg)

    def has_sharded_data(self, split: str) -> bool:
        return False

    def state_dict(self) -> dict[str, Any]:
        return checkpoint_entry(self.network)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.saved = state_dict

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> FairseqDocumentModel:
        model = self._model_for_checkpoint() if from_checkpoint else self._model_from_flags()
        self.networks.append(model.network)
        return model

    def _model_from_flags(self) -> FairseqDocumentModel:
        args, name = self.args, self.args.arch.removeprefix("dynfact_")
        if name == args.arch:
            raise DynfactError(f"the task {args.task} needs a dynfact architecture, not --arch {name}")
        network = build_from_flags(args, name, self.data.vocabulary, self.trains_adapter)
        if args.optimizer == muon.NAME:
            muon.mark_linear_layers(network)
        return FairseqDocumentModel(network, check_training_start(args, network))

    def _model_for_checkpoint(self) -> FairseqDocumentModel:
        """fairseq goes through an ensemble in order, and has just handed over this checkpoint's task state."""
        paths = self.args.path.split(os.pathsep) if self.generating else []
        origin = Path(paths[len(self.networks)] if paths else getattr(self.args, "path", None) or "the checkpoint")
        stock = import_stock(origin, self.data) if paths and "dynfact" not in self.saved else None
        config, vocabulary = (stock.config, stock.vocabulary) if stock else describe_checkpoint(self.saved, origin)
        self.saved = {}  # an old stock checkpoint has no task state that would replace it
        if self._has_data:
            vocabulary = vocabulary_with(self.data, vocabulary, origin)
        self.in_subwords |= lacks_codes(vocabulary) and not Path(self.args.data, MANIFEST).is_file()
        vocabulary = verbatim(vocabulary) if self.in_subwords else vocabulary
        return model_to_load_into(overridden(config, self.overrides), vocabulary, stock)

    def build_criterion(self, cfg: Any) -> our_criterion.DocumentCrossEntropy:
        """fairseq's two cross-entropies are taken as names for ours, which computes the same."""
        name, smoothing = self.args.criterion, self.args.label_smoothing
        if smoothing and name == "cross_entropy":
            raise DynfactError("--criterion cross_entropy has no --label-smoothing")
        return our_criterion.DocumentCrossEntropy(self, smoothing, self.args.sentence_avg)

    def load_dataset(self, split: str, **_: Any) -> None:
        is_plain = all(own.window == 0 and not own.adapter for own in self.networks)
        asks_for_documents = self.generating and (self.args.context or self.args.adapt_task or self.args.adapt_memory)
        sentences = read_split(self.data, split, needs_documents=bool(asks_for_documents) or not is_plain)
        if self.generating:
            self.datasets[split] = WholeDocuments(sentences, self.dictionaries)
            return
        args, network = self.args, self.network
        if args.eval_bleu:
            self.bleu = ValidationBleu(args, network.vocabulary.target.language, self.in_subwords)
        may_skip = split == args.train_subset or args.skip_invalid_size_inputs_valid_test
        pieces = args.max_doc_sentences or network.config.piece_sentences
        lengths = network.max_source_tokens, network.max_target_tokens
        self.datasets[split] = TrainingPieces(sentences, pieces, lengths, may_skip)

    def get_batch_iterator(
        self,
        dataset: Any,
        max_tokens: int | None = None,
        max_sentences: int | None = None,
        seed: int = 1,
        num_shards: int = 1,
        shard_id: int = 0,
        epoch: int = 1,
        skip_remainder_batch: bool = False,
        grouped_shuffling: bool = False,
        **_: Any,
    ) -> iterators.EpochBatchIterator:
        """Batches are lists of ids read from a memory map, which no worker process would speed up."""
        limits = Limits(max_tokens or math.inf, max_sentences or math.inf)
        if isinstance(dataset, TrainingPieces):
            dataset = copy(dataset)  # a split that is validated in the middle of its own epoch keeps its pieces
            dataset.set_epoch(epoch)
            is_trained_on = dataset.split.name == self.args.train_subset
            batches = dataset.batches(limits, seed, self.args.required_batch_size_multiple if is_trained_on else 1)
        else:
            if self.args.num_shards > 1 or self.args.shard_id:
                num_shards, shard_id = self.args.num_shards, self.args.shard_id
            batches = [[0]] if isinstance(dataset, Buffer) else dataset.batches(limits, num_shards, shard_id)
            num_shards, shard_id = 1, 0
        return iterators.EpochBatchIterator(
            dataset,
            dataset.collater,
            batches,
            seed=seed,
            num_shards=num_shards,
            shard_id=shard_id,
            epoch=epoch,
            skip_remainder_batch=skip_remainder_batch,
            grouped_shuffling=grouped_shuffling,
        )

    def objectives(self) -> list[str]:
        """These objectives are taken in turn, one for each update."""
        return ["translation"]

    def train_step(
        self,
        sample: Any,
        model: Any,
        criterion: Any,
        optimizer: Any,
        update_num: int,
        ignore_grad: bool = False,
    ) -> Step:
        objectives = self.objectives()
        # By batch and not by worker, so that two workers draw what one would with --update-freq 2.
        torch.manual_seed(zlib.crc32(f"{self.args.seed} {update_num} {sample['passages'][0].ids.start}".encode()))
        with torch.autocast("cuda", enabled=isinstance(optimizer, AMPOptimizer)):
            loss, size, log = criterion(model, sample, objectives[update_num % len(objectives)])
        optimizer.backward(loss * (not ignore_grad))
        return loss, size, log

    @torch.no_grad()
    def valid_step(self, sample: Any, model: Any, criterion: Any) -> Step:
        model.eval()
        if not sample:  # fairseq-validate's shards are filled up with empty batches
            return torch.zeros(()), 0, {}
        totals: Counter[str] = Counter()
        for objective in self.objectives():
            totals.update(criterion(model, sample, objective)[2])
        totals["nsentences"] //= len(self.objectives())
        if self.bleu:
            totals.update(self.bleu.count(self.network, self.dataset(sample["split"]).split, sample["passages"]))
        return torch.tensor(totals["loss"]), totals["sample_size"], dict(totals)

    def reduce_metrics(self, logging_outputs: list[dict[str, Any]], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        ValidationBleu.reduce(logging_outputs)

    def build_generator(self, models: list[FairseqDocumentModel], cfg: Any, **options: Any) -> DocumentGenerator:
        if options.get("prefix_allowed_tokens_fn"):
            refuse("prefix_allowed_tokens_fn", "the search does not ask Python at each step")
        args = self.args if self.generating else hub_flags(cfg, self.args)
        has_references = args.gen_subset in self.datasets and self.datasets[args.gen_subset].split.has_targets
        if not has_references and (args.score_reference or args.prefix_size):
            raise DynfactError("there are no references for --score-reference or --prefix-size")
        if hasattr(args, "buffer_size") and args.print_alignment == "soft":
            raise DynfactError("fairseq-interactive cannot print --print-alignment soft: use hard, or fairseq-generate")
        memory = read_split(self.data, args.adapt_memory, needs_documents=False) if args.adapt_memory else None
        return DocumentGenerator([model.network for model in models], args, memory, self._other_documents(args))

    def _other_documents(self, args: Namespace) -> WholeDocuments | None:
        if not args.adapt_to_another:
            return None
        documents = self.datasets.get(args.gen_subset)
        if documents is None or len(documents) < 2:
            raise DynfactError("--adapt-to-another needs fairseq-generate and a split of at least two documents")
        return documents

    def inference_step(self, generator: DocumentGenerator, models: Any, sample: Any, **options: Any) -> Any:
        if "passages" in sample:  # the generator takes --prefix-size from their references
            return generator.generate(sample["passages"])
        for name in (name for name, value in options.items() if value is not None):
            refuse(name, "it would have no effect")
        source = self.source_dictionary
        texts = [source.string(row[row != source.pad()]) for row in sample["net_input"]["src_tokens"]]
        ids = range(self.lines_read, self.lines_read + len(texts))
        self.lines_read = ids.stop
        return generator.generate([Passage(0, ids, list(map(source.tokenizer.encode, texts)), [], texts)])

    def get_interactive_tokens_and_lengths(self, lines: list[str], encode_fn: Any) -> tuple[list[Tensor], list[int]]:
        return [self.source_dictionary.spell(encode_fn(line)) for line in lines], list(map(len, lines))

    def build_dataset_for_inference(self, src_tokens: list[Tensor], src_lengths: list[int], **_: Any) -> Buffer:
        return Buffer(src_tokens, self.source_dictionary.pad())


@register_task("document_denoising")
class DocumentDenoisingTask(DocumentTranslationTask):
    """Train the adapter to reconstruct corrupted documents: alone, or in turn with translation."""

    trains_adapter = True

    def __init__(self, args: Namespace) -> None:
        super().__init__(args)
        self.rehearsed = Denoising(**given_flags(args, Denoising))

    def _model_from_flags(self) -> FairseqDocumentModel:
        if (given_flags(self.args, Denoising) or self.args.learn_adapt_rates) and not self.args.rehearse:
            raise DynfactError("in training, --adapt-* and --learn-adapt-rates need --rehearse")
        return super()._model_from_flags()

    def objectives(self) -> list[str]:
        own = "rehearsal" if self.args.rehearse else "reconstruction"
        return [own] if self.args.freeze_translator else ["translation", own]


def _setup_any_task(cfg: Any, **kwargs: Any) -> Any:
    """Without `--task`, fairseq would run plain translation and fail on something beside the point."""
    name = getattr(cfg, "_name", None) or getattr(cfg, "task", None)
    ours = issubclass(fairseq.tasks.TASK_REGISTRY.get(name, object), DocumentTranslationTask)
    if not ours and Path(str(getattr(cfg, "data", "")), MANIFEST).is_file():
        raise DynfactError(f"{cfg.data} holds documents: pass --task document_translation")
    return _setup_task(training_flags(cfg) if ours and isinstance(cfg, DictConfig) else cfg, **kwargs)


_setup_task, fairseq.tasks.setup_task = fairseq.tasks.setup_task, _setup_any_task
