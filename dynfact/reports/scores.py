"""The page of `dynfact score`."""

from dynfact.metrics.evaluation import Evaluation, System, notes, number, score_rows
from dynfact.metrics.registry import label_of
from dynfact.reports.page import Plot, Row, Section, render, runs, term_marks
from dynfact.text.diff import changed_spans


def score_page(evaluation: Evaluation) -> str:
    corpus, systems = evaluation.corpus, evaluation.systems
    metric = next(iter(systems[0].tallies))
    scores = [_by_document(evaluation, system, metric) for system in systems]
    sections = [
        Section(
            name,
            f"{label_of(metric)} " + " · ".join(number(own[index]) for own in scores),
            [_row(evaluation, place) for place in range(document.start, document.stop)],
        )
        for index, (name, document) in enumerate(zip(corpus.names, corpus.documents, strict=True))
    ]
    lines, has_terms = notes(evaluation), evaluation.glossary is not None
    against = systems[0].name if len(systems) > 1 else "the reference"
    return render(
        title="Scores",
        subtitle=f"{corpus.source_lang} → {corpus.target_lang}",
        figures=[(sum(corpus.sizes), "segments", ""), (len(sections), "documents", ""), (len(systems), "systems", "")],
        table=score_rows(evaluation),
        warnings=[line for line in lines if line.startswith("Warning")],
        details=("Signatures and method", [line for line in lines if not line.startswith("Warning")]),
        plots=_plots(evaluation, scores, label_of(metric)),
        columns=[
            *[("Source", corpus.source_lang)] * bool(corpus.source),
            *((it, corpus.target_lang) for it in ["Reference", *(it.name for it in systems)]),
        ],
        filters=[("differs", "Systems differ")] * (len(systems) > 1)
        + [("terms", "With terms"), ("flagged", "Missed terms")] * has_terms,
        legend=[("diff", f"differs from {against}")] + [("term", "term"), ("missed", "missed term")] * has_terms,
        sections=sections,
    )


def _by_document(evaluation: Evaluation, system: System, metric: str) -> list[float | None]:
    tally = system.tallies[metric]
    return list(map(tally.formula, tally.document_counts(evaluation.corpus).tolist()))


def _row(evaluation: Evaluation, place: int) -> Row:
    corpus, texts = evaluation.corpus, [system.segments[place] for system in evaluation.systems]
    source, reference = corpus.source[place] if corpus.source else "", corpus.references[0][place]
    in_source, in_texts, lost = term_marks(evaluation.glossary, source, texts)
    bases = [texts[1] if len(texts) == 2 else texts[0] if texts[1:] else reference, *[texts[0]] * len(texts)]
    cells = [
        runs(text, marks + [(*span, "diff") for span in changed_spans(text, base)])
        for text, marks, base in zip(texts, in_texts, bases, strict=False)
    ]
    in_reference = term_marks(evaluation.glossary, source, [reference])[1][0]
    flags = [f"{system.name}: {term}" for system, own in zip(evaluation.systems, lost, strict=True) for term in own]
    kinds = {"differs": len(set(texts)) > 1, "terms": in_source, "flagged": flags}
    cells = [*[runs(source, in_source)] * bool(corpus.source), runs(reference, in_reference), *cells]
    return Row(str(place + 1), cells, flags, kinds=[kind for kind, applies in kinds.items() if applies])


def _plots(evaluation: Evaluation, scores: list[list[float | None]], label: str) -> list[Plot]:
    """Each system's gain over the first, or the only system's score."""
    plots, first = [], evaluation.systems[0]
    for system, own in list(zip(evaluation.systems, scores, strict=True))[len(scores) > 1 :]:
        pairs = enumerate(zip(own, [0.0] * len(own) if system is first else scores[0], strict=True))
        values = {index: a - b for index, (a, b) in pairs if a is not None and b is not None}
        title = (
            f"{label} by document" if system is first else f"{label} gain by document: {system.name} over {first.name}"
        )
        plots.append(plot := Plot.spanning(title, "documents, best first", max(1, len(values)), list(values.values())))
        for place, (index, value) in enumerate(sorted(values.items(), key=lambda it: -it[1])):
            plot.add_bar(
                place, value, "good" if value >= 0 else "bad", f"{evaluation.corpus.names[index]}: {value:+.2f}", index
            )
        if system is not first:
            plot.legend = [
                ("good", f"{sum(it > 0 for it in values.values())} better"),
                ("bad", f"{sum(it < 0 for it in values.values())} worse"),
            ]
    return plots
