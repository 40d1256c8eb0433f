"""The tasks `document_translation` and `document_denoising`."""

import math
import os
import zlib
from argparse import Action, ArgumentParser, Namespace
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import fairseq.tasks
import torch
from fairseq.data import iterators
from fairseq.dataclass.configs import GenerationConfig
from fairseq.optim.amp_optimizer import AMPOptimizer
from fairseq.tasks import LegacyFairseqTask, register_task
from omegaconf import DictConfig
from torch import Tensor

from dynfact.adaptation.denoising.settings import Denoising
from dynfact.adaptation.flags import add_flags, given_flags
from dynfact.adaptation.retrieval.settings import Retrieval
from dynfact.data.prepared import PreparedData, Split
from dynfact.decoding.settings import SearchSettings
from dynfact.errors import DynfactError
from dynfact.models.config import SharedEncoders
from dynfact.models.context.base import DocumentModel
from dynfact.models.importers.stock_vocabulary import lacks_codes, verbatim
from dynfact.models.loading import load_model
from dynfact.models.stored import checkpoint_entry, describe_checkpoint
from dynfact.models.weights import model_without_weights
from dynfact.plugin import criterion as our_criterion
from dynfact.plugin import muon
from dynfact.plugin.checkpoints import (
    check_overrides,
    check_training_start,
    checked_overrides,
    checked_path,
    checked_paths,
    overridden,
    stored_configs,
)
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
from dynfact.plugin.preprocessed import PreprocessedData, is_preprocessed
from dynfact.plugin.search_flags import ValidationBleu
from dynfact.plugin.stock_flags import refuse_unsupported
from dynfact.storage import MANIFEST

Step = tuple[Tensor, int, dict[str, Any]]


def _positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


class _DataFolder(Action):
    """Also sets the defaults that depend on the kind of data. That of `fairseq-preprocess` keeps fairseq's own."""

    def __call__(self, parser: ArgumentParser, args: Namespace, folder: Any, option: str | None = None) -> None:
        args.data = folder
        if is_preprocessed(Path(folder)):
            defaults = "bleu", GenerationConfig.max_len_a, GenerationConfig.max_len_b
        else:
            defaults = "sacrebleu", SearchSettings.max_length_a, SearchSettings.max_length_b
            if hasattr(args, "beam"):  # checked now, which is before fairseq-generate opens its --results-path
                PreparedData(Path(folder))
        for name, default in zip(("scoring", "max_len_a", "max_len_b"), defaults, strict=True):
            if getattr(args, name, default) is None:
                setattr(args, name, default)


@register_task("document_translation")
class DocumentTranslationTask(LegacyFairseqTask):
    """Translate documents that `dynfact prepare` or `fairseq-preprocess` has binarised."""

    trains_adapter = False

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        parser.add_argument("data", action=_DataFolder, help="a folder from dynfact prepare or fairseq-preprocess")
        stock = parser._option_string_actions
        if "--path" in stock:
            stock["--path"].type = checked_paths if "--beam" in stock else checked_path
            stock["--model-overrides"].type = checked_overrides
        parser.set_defaults(required_batch_size_multiple=1)  # fairseq's 8 would cut documents for no gain
        parser.add_argument("-s", "--source-lang", default="", help="checked against the data")
        parser.add_argument("-t", "--target-lang", default="", help="checked against the data")
        # Every rank must see the file anyway, and broadcasting it would need free unpickling.
        parser.set_defaults(criterion=our_criterion.NAME, scoring=None, load_checkpoint_on_all_dp_ranks=True)
        if "--beam" in stock:
            parser.set_defaults(max_len_a=None, max_len_b=None)
            parser.add_argument("--context", type=int, metavar="N", help="previous sentences to read")
            parser.add_argument(
                "--beam-margin", type=float, metavar="NATS", help="drop hypotheses this far behind; inf keeps them all"
            )
            parser.add_argument("--adapt-memory", metavar="SPLIT", help="adapt each document to this split's pairs")
            add_flags(parser, Retrieval)
            add_flags(parser, Denoising)
            parser.add_argument(
                "--adapt-to-another", action="store_true", help="a control: adapt to the document half the split away"
            )
            parser.add_argument(
                "--adapt-feedback",
                metavar="own|FILE",
                help="train on the adapter's answers, or on corrected ones",
            )
            parser.add_argument(
                "--adapt-feedback-sheet", metavar="FILE", help="write the adapter's answers for correction"
            )
        else:
            cls.add_training_args(parser)

    @classmethod
    def add_training_args(cls, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--max-doc-sentences", type=_positive, metavar="N", help="sentences in a piece (default: 30)"
        )
        parser.add_argument("--label-smoothing", type=float, default=0.0, metavar="P", help="default: 0")
        parser.add_argument("--eval-bleu", action="store_true", help="also report BLEU in validation")
        parser.add_argument("--eval-bleu-args", default="{}", metavar="JSON", help='search flags, as in {"beam": 1}')
        parser.add_argument("--eval-bleu-print-samples", action="store_true", help="log a translation of each batch")
        parser.add_argument("--eval-bleu-detok", metavar="NAME", help="for data from fairseq-preprocess: moses")
        parser.add_argument("--eval-bleu-detok-args", default="{}", metavar="JSON", help="that tokenizer's settings")
        parser.add_argument("--eval-bleu-remove-bpe", nargs="?", const="@@ ", metavar="MARK", help="as --remove-bpe")

    def __init__(self, args: Namespace) -> None:
        super().__init__(args)
        self.generating = hasattr(args, "beam")
        folder = Path(args.data)
        has_own_steps = getattr(args, "bpe", None) and not (folder / MANIFEST).is_file()
        self.in_subwords = is_preprocessed(folder) or bool(has_own_steps)
        """Whether text comes and goes in the user's own subwords, as in stock fairseq."""
        refuse_unsupported(args, self.generating, self.in_subwords)
        if self.generating and not args.path:
            raise DynfactError("--path must name a checkpoint")
        self.overrides = getattr(args, "model_overrides", "{}")
        if self.overrides != "{}":
            check_overrides(self.overrides, stored_configs(args.path, self._import_stock), args)
        self.bleu: ValidationBleu | None = None
        self.saved: dict[str, Any] = {}
        self.lines_read = 0  # by fairseq-interactive
        self.networks: list[DocumentModel] = []

    @cached_property
    def data(self) -> PreparedData | PreprocessedData:
        args, folder = self.args, Path(self.args.data)
        if is_preprocessed(folder):
            codes = getattr(args, "bpe_codes", None) or getattr(args, "sentencepiece_model", None)
            return PreprocessedData(folder, args.source_lang, args.target_lang, [codes] if codes else [])
        data = PreparedData(folder)
        vocabulary = data.vocabulary
        asked = f"{args.source_lang or vocabulary.source.language}-{args.target_lang or vocabulary.target.language}"
        if asked != vocabulary.pair:
            raise DynfactError(f"{args.data} holds {vocabulary.pair}, not {asked}")
        return data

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
        stock = self._import_stock(origin) if paths and "dynfact" not in self.saved else None
        config, vocabulary = (stock.config, stock.vocabulary) if stock else describe_checkpoint(self.saved, origin)
        if self._has_data and (
            vocabulary.pair != self.data.vocabulary.pair or not vocabulary.same_ids(self.data.vocabulary)
        ):
            raise DynfactError(f"{origin} has other languages or another vocabulary than {self.data.folder}")
        if self._has_data and lacks_codes(vocabulary):
            vocabulary = self.data.vocabulary
        self.saved = {}  # an old stock checkpoint has no task state that would replace it
        self.in_subwords |= lacks_codes(vocabulary) and not Path(self.args.data, MANIFEST).is_file()
        vocabulary = verbatim(vocabulary) if self.in_subwords else vocabulary
        network = model_without_weights(overridden(config, self.overrides), vocabulary)
        # fairseq copies the weights in. `to_empty` would spend as long on imports as random numbers take.
        room = {name: torch.empty(weight.shape) for name, weight in network.state_dict().items()}
        network.load_state_dict(stock.state_dict() if stock else room, assign=True)
        return FairseqDocumentModel(network, imported=stock is not None)

    def _import_stock(self, path: Path) -> DocumentModel:
        vocabulary = self.data.vocabulary
        return load_model(
            path, (vocabulary.source.language, vocabulary.target.language), dictionaries=[self.data.folder]
        )

    def build_criterion(self, cfg: Any) -> our_criterion.DocumentCrossEntropy:
        """fairseq's two cross-entropies are taken as names for ours, which computes the same."""
        name, smoothing = self.args.criterion, self.args.label_smoothing
        if smoothing and name == "cross_entropy":
            raise DynfactError("--criterion cross_entropy has no --label-smoothing")
        return our_criterion.DocumentCrossEntropy(self, smoothing, self.args.sentence_avg)

    def _split(self, name: str, needs_documents: bool) -> Split:
        return (
            self.data.split(name, needs_documents) if isinstance(self.data, PreprocessedData) else self.data.split(name)
        )

    def load_dataset(self, split: str, **_: Any) -> None:
        is_plain = all(own.window == 0 and not own.adapter for own in self.networks)
        asks_for_documents = self.generating and (self.args.context or self.args.adapt_task or self.args.adapt_memory)
        sentences = self._split(split, needs_documents=bool(asks_for_documents) or not is_plain)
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
        # Each objective leaves some weights unused, and workers wait for a gradient of every one.
        unused = sum(weight.view(-1)[0] * 0 for weight in model.parameters() if weight.requires_grad)
        optimizer.backward(loss * (not ignore_grad) + unused)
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

    def build_generator(self, models: list[FairseqDocumentModel], cfg: Any, **_: Any) -> DocumentGenerator:
        args = self.args
        if not self.generating:  # by `from_pretrained`, so the task's flags are those of training
            args = hub_flags(type(self), cfg)
            refuse_unsupported(args, generating=True, in_subwords=True)
        has_references = args.gen_subset in self.datasets and self.datasets[args.gen_subset].split.has_targets
        if not has_references and (args.score_reference or args.prefix_size):
            raise DynfactError("there are no references for --score-reference or --prefix-size")
        if hasattr(args, "buffer_size") and args.print_alignment == "soft":
            raise DynfactError("fairseq-interactive cannot print --print-alignment soft: use hard, or fairseq-generate")
        memory = self._split(args.adapt_memory, needs_documents=False) if args.adapt_memory else None
        return DocumentGenerator([model.network for model in models], args, memory, self._other_documents(args))

    def _other_documents(self, args: Namespace) -> WholeDocuments | None:
        if not args.adapt_to_another:
            return None
        documents = self.datasets.get(args.gen_subset)
        if documents is None or len(documents) < 2:
            raise DynfactError("--adapt-to-another needs fairseq-generate and a split of at least two documents")
        return documents

    def inference_step(self, generator: DocumentGenerator, models: Any, sample: Any, **_: Any) -> Any:
        if "passages" in sample:
            return generator.generate(sample["passages"])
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

    @classmethod
    def add_training_args(cls, parser: ArgumentParser) -> None:
        super().add_training_args(parser)
        parser.add_argument("--freeze-translator", action="store_true", help="train the adapter's decoder alone")
        parser.add_argument("--adapter-layers", type=_positive, metavar="N", help="default: as many as the decoder")
        parser.add_argument(
            "--adapter-shares", choices=get_args(SharedEncoders), help="encoders to share (default: both)"
        )
        parser.add_argument("--noise", choices=["denoise", "masked"], default="denoise", help="the reconstruction task")
        parser.add_argument("--rehearse", action="store_true", help="train for the translation loss after an update")
        parser.add_argument("--learn-adapt-rates", action="store_true", help="with --rehearse: a rate for each tensor")
        add_flags(parser, Denoising, only=("copies", "share", "select", "modules", "layers", "lr", "clip", "dropout"))

    def __init__(self, args: Namespace) -> None:
        super().__init__(args)
        if not self.generating:
            given = given_flags(args, Denoising)
            if (given or args.learn_adapt_rates) and not args.rehearse:
                raise DynfactError("in training, --adapt-* and --learn-adapt-rates need --rehearse")
            self.rehearsed = Denoising(**given)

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
