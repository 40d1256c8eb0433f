"""Every flag that fairseq's programs offer is refused, or is read by code that the program runs, or changes nothing."""

import re
from argparse import SUPPRESS
from pathlib import Path
from unittest.mock import patch

import pytest
from programs import ROOT, TINY, fairseq, field, generate, train, weights_of
from toy import changed

from dynfact import DynfactError

pytestmark = pytest.mark.slow

TRAINER = "trainer checkpoint_utils optim/**/* distributed/utils models/distributed* models/ema/* data/data_utils"
MODULES = {"train": TRAINER, "validate": "distributed/utils", "generate": "", "interactive": ""}
OURS = "tasks search_flags generator preprocessed model checkpoints criterion command_line".split()
READ_IN_PARSING = {"user_dir", "task", "memory_efficient_fp16", "lr_scheduler"}


def full_parser(program, data, checkpoint):
    """The program's parser once it has read a command line, and the words of that line."""
    from fairseq import options

    class Parsed(Exception):
        pass

    def stop(parser, **_):
        parse(parser)
        raise Parsed(parser)

    parse = options.parse_args_and_arch
    words = ["--arch=dynfact_doct", "--optimizer=adam"] if program == "train" else [f"--path={checkpoint}"]
    with patch.object(options, "parse_args_and_arch", stop), pytest.raises(Parsed) as stopped:
        fairseq(program, data, *words)
    return stopped.value.args[0], [str(data), *words]


def another_value(action):
    if action.nargs == 0:
        return []
    return [str(next(it for it in action.choices or ["7"] if str(it) != str(action.default)))]


def code_of(program):
    import fairseq as package

    folder = Path(package.__file__).parent
    files = [folder.parent / f"fairseq_cli/{program}.py", *(ROOT / f"dynfact/plugin/{it}.py" for it in OURS)]
    files += [file for pattern in MODULES[program].split() for file in folder.glob(f"{pattern}.py")]
    return "".join(file.read_text() for file in files)


@pytest.mark.parametrize("program", MODULES)
def test_a_flag_that_is_accepted_is_read(program, data, sentence_checkpoint):
    from dynfact.plugin.command_line import add_task_flags
    from dynfact.plugin.stock_flags import HARMLESS

    parser, words = full_parser(program, data, sentence_checkpoint)
    ours = add_task_flags(bare := type(parser)(), False) | {it.dest for it in bare._actions}
    accepted, refused = set(), set()
    for action in parser._actions:
        is_ours = action.dest in ours or (
            action.dest.startswith(("adapt_", "memory_")) and "efficient" not in action.dest
        )
        if is_ours or (program == "train" and action.default is SUPPRESS):
            continue
        try:
            parser.parse_args([*words, action.option_strings[0], *another_value(action)])
            accepted.add(action.dest)
        except DynfactError:
            refused.add(action.dest)
    assert len(accepted) > 20 and len(refused) > 25
    code = code_of(program)
    unread = {name for name in accepted if not re.search(rf"(cfg|args|config)[.\w]*\.{name}\b|\"{name}\"", code)}
    assert unread - READ_IN_PARSING - {*HARMLESS} == set()


def test_the_harmless_flags_change_nothing(data, sentence_checkpoint, tmp_path):
    from dynfact.plugin.stock_flags import HARMLESS

    values = {"num_workers": "=3", "data_buffer_size": "=1", "dataset_impl": "=lazy", "update_epoch_batch_itr": "=True"}
    flags = [f"--{name.replace('_', '-')}{values.get(name, '')}" for name in HARMLESS]
    plain, flagged = (generate(data, sentence_checkpoint, *it) for it in ([], flags))
    assert field(plain, "H") == field(flagged, "H") != []
    flags.remove("--no-beamable-mm")
    common = ["--arch=dynfact_doct", *TINY, "--train-subset=valid"]
    plain, flagged = (train(data, tmp_path / str(len(it)), 3, *common, *it) for it in ([], flags))
    assert not changed(weights_of(plain), weights_of(flagged))


@pytest.mark.parametrize(
    ("program", "flags"),
    [
        ("generate", "--no-seed-provided"),
        ("generate", "--optimizer=adam"),
        ("generate", "--max-tokens-valid=9"),
        ("generate", "--replace-unk"),
        ("generate", "--lenpen=2 --unnormalized"),
        ("generate", "--beam=2 --score-reference"),
        ("generate", "--distributed-world-size=2 --num-shards=3"),
        ("generate", "--sacrebleu --scoring=chrf"),
        ("interactive", "--results-path=out"),
        ("interactive", "--num-shards=2"),
        ("validate", "--quiet"),
        ("validate", "--eval-bleu-detok-args={'a':1} --eval-bleu"),
    ],
)
def test_a_flag_without_effect_is_refused_before_an_earlier_result_is_replaced(
    program, flags, data, sentence_checkpoint, tmp_path
):
    (result := tmp_path / "generate-test.txt").write_text("earlier")
    output = [f"--results-path={tmp_path}"] if program == "generate" else []
    with pytest.raises(DynfactError, match=re.split("[= ]", flags)[0]):
        fairseq(program, data, f"--path={sentence_checkpoint}", *output, *flags.split())
    assert result.read_text() == "earlier"


def test_the_manual_names_each_flag_that_has_a_reason_to_be_refused():
    from dynfact.plugin import stock_flags

    manual = (ROOT / "docs/training.md").read_text()
    names = [*stock_flags.NEVER, *stock_flags.NOT_IN_GENERATION, *stock_flags.NOT_IN_TRAINING, *stock_flags.HARMLESS]
    assert [it for it in names if f"`--{it.replace('_', '-')}`" not in manual and "pipeline" not in it] == []
