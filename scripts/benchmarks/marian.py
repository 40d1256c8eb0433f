"""A memory, a glossary, tags, the omission check and the confidence, through a tiny Marian model.

Their constants were fitted on T5, and the default models are Marian's. This one has OPUS-MT's real Chinese-English
tokenizer, and is trained here on a toy language. So it shows whether the steps work at all, and not how well.
"""

import argparse
import json
import random
import shutil
from pathlib import Path
from statistics import median

import torch
import transformers
from omissions import forced_attention

from dynfact import Translator
from dynfact.backends.transformer import LIKELY, omission_chance
from dynfact.models.loading import load_model


def pairs_of(text: str) -> list[list[str]]:
    return [pair.split(":") for pair in text.split()]


PEOPLE = pairs_of("老师:teacher 医生:doctor 学生:student 工人:worker 司机:driver 律师:lawyer 农民:farmer")
VERBS = pairs_of("打开:opens 关闭:closes 检查:checks 需要:needs 购买:buys 使用:uses 发现:finds")
THINGS = pairs_of("浏览器:browser 文件:file 汽车:car 电脑:computer 电话:phone 盒子:box 窗户:window 机器:machine")
PLACES = pairs_of("学校:school 医院:hospital 城市:city 办公室:office 商店:shop")
THING, USUAL, RARER = "汽车", "car", "vehicle"
UNSEEN = "钢琴 森林 河流 政府 咖啡".split()
TRIED = 100

Pair = tuple[str, str]


def clause(rng: random.Random, thing: list[str] | None = None) -> Pair:
    """The place stands before the verb in Chinese, and last in English."""
    who, verb, what, where = rng.choice(PEOPLE), rng.choice(VERBS), thing or rng.choice(THINGS), rng.choice(PLACES)
    if rng.random() < 0.5:
        return f"{who[0]}{verb[0]}{what[0]}", f"the {who[1]} {verb[1]} the {what[1]}"
    return f"{who[0]}在{where[0]}{verb[0]}{what[0]}", f"the {who[1]} {verb[1]} the {what[1]} in the {where[1]}"


def sentence(*clauses: Pair) -> Pair:
    chinese, english = zip(*clauses, strict=True)
    return "，".join(chinese) + "。", ", and ".join(english).capitalize() + "."


def example(rng: random.Random) -> Pair:
    chinese, english = sentence(*(clause(rng) for _ in range(rng.randint(1, 2))))
    return chinese, english.replace(USUAL, RARER) if rng.random() < 0.2 else english


def train(tokenizer_folder: Path, folder: Path, steps: int) -> None:
    """On only the tokens that occur, since a softmax over all 65,001 would take most of the time."""
    shutil.copytree(tokenizer_folder, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    tokenizer, rng = transformers.MarianTokenizer.from_pretrained(folder), random.Random(0)
    chinese, english = zip(*(example(rng) for _ in range(32 * steps)), strict=True)
    data = tokenizer(list(chinese), text_target=list(english), padding=True, return_tensors="pt")
    used = torch.cat([data.input_ids.flatten(), data.labels.flatten()]).unique()
    sizes = {"layers": 3, "attention_heads": 4, "ffn_dim": 128}
    whole = json.loads((folder / "config.json").read_text()) | {"d_model": 64, "dropout": 0.0, "init_std": 0.08}
    whole |= {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    whole = {name: value for name, value in whole.items() if name != "num_hidden_layers"}
    pad = len(used) - 1
    small = whole | {"vocab_size": len(used), "pad_token_id": pad, "decoder_start_token_id": pad}
    torch.manual_seed(0)
    model = transformers.MarianMTModel(transformers.MarianConfig(**small))
    optimiser = torch.optim.Adam(model.parameters(), 2e-3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=steps)
    sources, targets = (torch.searchsorted(used, ids).split(32) for ids in (data.input_ids, data.labels))
    for source, target in zip(sources, targets, strict=True):
        before = model.prepare_decoder_input_ids_from_labels(target)
        logits = model(source, source != pad, decoder_input_ids=before).logits.transpose(1, 2)
        torch.nn.functional.cross_entropy(logits, target, ignore_index=pad, label_smoothing=0.1).backward()
        for step in (optimiser.step, schedule.step, optimiser.zero_grad):
            step()
    full = transformers.MarianMTModel(transformers.MarianConfig(**whole))
    tables = ("shared", "embed_tokens", "lm_head", "final_logits_bias")
    layers = {name: weight for name, weight in model.state_dict().items() if not any(it in name for it in tables)}
    full.load_state_dict(layers, strict=False)
    full.model.shared.weight.data[used] = model.model.shared.weight.data
    full.final_logits_bias.fill_(-12)[0, used] = 0
    full.save_pretrained(folder)


def report(name: str, results: list[bool]) -> None:
    print(f"| {name} | {sum(results)} of {len(results)} |")


def measure(folder: Path) -> None:
    rng = random.Random(1)

    def translated(sources: list[str], **resources: object) -> list:
        documents = Translator("zh", "en", model=folder, **resources).translate_documents([[it] for it in sources])
        return [document.segments[0] for document in documents]

    def compare(name: str, pairs: list[Pair], **resources: object) -> list:
        segments = translated([source for source, _ in pairs], **resources)
        report(name, [it.text == wanted and not it.flags for it, (_, wanted) in zip(segments, pairs, strict=True)])
        return segments

    clauses = [(clause(rng, [THING, USUAL]), clause(rng, THINGS[0])) for _ in range(TRIED)]
    plain = [sentence(*own) for own in clauses]
    known = compare("Right and without a flag", plain)
    rarer = [(source, target.replace(USUAL, RARER)) for source, target in plain]
    compare("A glossary's word that the model knows", rarer, glossary={THING: RARER})
    unknown = [(source, target.replace(USUAL, "limousine")) for source, target in plain]
    compare("A glossary's word that it never wrote", unknown, glossary={THING: "limousine"})
    near = [sentence(first, clause(rng, THINGS[1])) for first, _ in clauses]
    compare("A near match's word", rarer, memory={source: target.replace(USUAL, RARER) for source, target in near})
    tagged = [(it.replace(THING, f"<b>{THING}</b>"), own.replace(USUAL, f"<b>{USUAL}</b>")) for it, own in plain]
    compare("A tag around the right word", tagged)

    model = load_model(folder, ("zh", "en")).eval()
    source, target = model.vocabulary.source, model.vocabulary.target
    sources = [source.encode(text) for text, _ in plain]
    for name, texts in [
        ("Whole, and taken for dropped", [text for _, text in plain]),
        ("Without a clause, and found", [sentence(first)[1] for first, _ in clauses]),
        ("Without an object, and found", [text.replace(f" the {USUAL}", "") for _, text in plain]),
    ]:
        found = forced_attention(model, sources, list(map(target.encode, texts)))
        report(name, [omission_chance(*own, source) >= LIKELY for own in zip(found, sources, strict=True)])
    strange = translated([text.replace(THING, rng.choice(UNSEEN)) for text, _ in plain])
    report(
        "Less confident with an unseen word", [a.confidence < b.confidence for a, b in zip(strange, known, strict=True)]
    )
    print("Median confidence:", *(median(it.confidence for it in own) for own in (known, strange)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokenizer", type=Path, help="a folder with the small files of Helsinki-NLP/opus-mt-zh-en")
    parser.add_argument("model", type=Path, help="the folder for the model, which is trained unless it is there")
    parser.add_argument("--steps", type=int, default=900)
    args = parser.parse_args()
    if not args.model.exists():
        train(args.tokenizer, args.model, args.steps)
    measure(args.model)


if __name__ == "__main__":
    main()
