"""The page of `dynfact translate` and `dynfact check`, made from the JSON report. A check has no model."""

from typing import Any

from dynfact.adaptation.denoising.settings import AdaptationReport
from dynfact.reports.page import Plot, Row, Section, render, runs, term_marks
from dynfact.terms.glossary import Glossary
from dynfact.text.diff import NEAR_PERCENT

_Record = dict[str, Any]

_RATE_WINDOW = 25


def translation_page(report: _Record, glossary: Glossary | None) -> str:
    settings, summary, documents = report["settings"], report["summary"], report["documents"]
    pair, has_terms = (settings["source_lang"], settings["target_lang"]), bool(glossary and glossary.terms)
    sections = [
        Section(
            f"{it['file']} · {it['id']}",
            _about(it),
            [_row(segment, glossary) for segment in it["segments"] if segment["source"].strip()],
        )
        for it in documents
    ]
    figures = [
        (summary[name], name.replace("_", " "), "")
        for name in ("segments", "documents", "from_memory", "repaired")
        if summary[name] or (name != "from_memory" and settings["model"])
    ]
    has_matches = any(segment.get("match") for document in documents for segment in document["segments"])
    bands = summary["words_by_match"] if has_matches else {}
    filters = [("flagged", "Flagged"), *[("repaired", "Repaired")] * bool(settings["model"])]
    if has_terms:
        filters.append(("terms", "With terms"))
    if has_matches:
        filters.append(("near", "Near matches"))
    return render(
        title="Translation" if settings["model"] else "Check",
        subtitle=" · ".join(filter(None, [f"{pair[0]} → {pair[1]}", settings["model"]])),
        figures=[*figures, (summary["flagged"], "flagged", "bad" * bool(summary["flagged"]))],
        table=[["Memory match", *bands], ["Words", *map("{:,}".format, bands.values())]] if bands else [],
        warnings=[],
        details=("Settings", [f"{name}: {value}" for name, value in settings.items() if value not in (None, {})]),
        plots=[*_denoising_plots(documents), *_learning_plots(documents)],
        columns=[("Source", pair[0]), ("Translation", pair[1])],
        filters=filters,
        legend=[("term", "term"), ("missed", "missed term")] if has_terms else [],
        sections=sections,
        has_confidence=bool(settings["model"]),
    )


def _monitored(document: _Record) -> _Record | None:
    """The report of AdaDPI, unless all that it says is which segments had a match."""
    learning = document["learning"]
    is_telling = learning and (learning["losses"] or any(moment["uncertainty"] for moment in learning["sentences"]))
    return learning if is_telling else None


def _about(document: _Record) -> str:
    parts = [str(AdaptationReport(**document["adaptation"]))] if document["adaptation"] else []
    if learning := _monitored(document):
        triggered = sum(bool(it["trigger"]) for it in learning["sentences"])
        parts.append(f"{triggered} of {len(learning['sentences'])} sentences triggered an update")
    return "; ".join(parts)


def _row(segment: _Record, glossary: Glossary | None) -> Row:
    source, text = segment["source"], segment["translation"]
    in_source, (in_text,), (lost,) = term_marks(glossary if text is not None else None, source, [text or ""])
    if not segment["missed_terms"]:
        in_source, lost = [mark for mark in in_source if mark[2] == "term"], []
    flags = [*(flag for flag in segment["flags"] if flag != "term" or not lost), *lost]
    near = [
        match
        for match in segment.get("matches", ())
        if match["percent"] >= NEAR_PERCENT and match["source"] != source.strip()
    ]
    kinds = {"flagged": flags, "repaired": set(segment["repairs"]) - {"memory"}, "terms": in_source, "near": near}
    notes = [*segment["repairs"], *segment.get("findings", ()), *["had a translation"] * (text is None)]
    if segment.get("match") and segment["match"] >= NEAR_PERCENT:
        notes.insert(0, f"{segment['match']}% match")
    cells = [runs(source, in_source), runs(text or "", in_text)]
    filters = [kind for kind, applies in kinds.items() if applies]
    return Row(str(segment["line"]), cells, flags, notes, filters, near, segment.get("confidence"))


def _denoising_plots(documents: list[_Record]) -> list[Plot]:
    adapted = [(index, it["adaptation"]) for index, it in enumerate(documents) if it["adaptation"]]
    changes = [report["loss_after"] - report["loss_before"] for _, report in adapted]
    if not adapted:
        return []
    plot = Plot.spanning("Change in reconstruction loss, nats for each token", "documents", len(adapted), changes)
    for place, ((index, report), change) in enumerate(zip(adapted, changes, strict=True)):
        label = f"{documents[index]['id']}: {report['loss_before']:.4f} → {report['loss_after']:.4f}"
        plot.add_bar(place, change, "good" if change <= 0 else "bad", label, index)
    return [plot]


def _learning_plots(documents: list[_Record]) -> list[Plot]:
    learnt = [(index, document["learning"]) for index, document in enumerate(documents) if _monitored(document)]
    moments = [(index, moment) for index, report in learnt for moment in report["sentences"]]
    if not moments:
        return []
    scores, thresholds = ([moment[name] for _, moment in moments] for name in ("uncertainty", "threshold"))
    first = Plot.spanning("Uncertainty and triggers", "sentences", len(moments), [*scores, *filter(None, thresholds)])
    first.add_line([it if it is None or it <= first.high else None for it in thresholds], "ink")
    first.legend = [
        ("good", "uncertain"),
        ("bad", "missed a term"),
        ("other", "memory or always"),
        ("ink", "threshold"),
    ]
    for place, (index, moment) in enumerate(moments):
        kind = {None: "plain", "uncertain": "good", "missed": "bad"}.get(moment["trigger"], "other")
        first.add_bar(place, moment["uncertainty"], kind, f"{place + 1}: {moment['trigger'] or 'no update'}", index)
    fired = [100 * bool(moment["trigger"]) for _, moment in moments]
    windows = (fired[max(0, place - _RATE_WINDOW + 1) : place + 1] for place in range(len(fired)))
    rates = [sum(window) / len(window) for window in windows]
    second = Plot.spanning(f"Trigger rate over the last {_RATE_WINDOW} sentences, %", "sentences", len(rates), rates)
    second.add_line(rates, "good")
    second.legend = [("good", f"{sum(fired) / len(fired):.1f}% in all")]
    losses = [pair for _, report in learnt for pair in report["losses"]]
    third = Plot.spanning("Lesson loss, nats", "updates", max(1, len(losses)), [it for pair in losses for it in pair])
    third.legend = [("plain", "first step"), ("good", "last step")]
    owners = (index for index, report in learnt for _ in report["losses"])
    for place, (index, (before, after)) in enumerate(zip(owners, losses, strict=True)):
        third.add_bar(place, before, "plain", f"{before:.2f}", index, 0.4)
        third.add_bar(place + 0.4, after, "good", f"{after:.2f}", index, 0.4)
    return [first, second, *[third] * bool(losses)]
