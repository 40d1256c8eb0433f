"""Checking each draft, and then accepting it, trying again in another way, or flagging it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from dynfact.backends.protocol import Backend, Candidate, Candidates, Passage, Settled
from dynfact.checks.comparison import compares_values
from dynfact.checks.old_facts import has_old_fact, repeats_match, with_own_ending
from dynfact.checks.untranslated import begins_as_copy
from dynfact.text.markup import Code, CodedText, Parts, as_text, plain_text
from dynfact.text.projection import with_codes
from dynfact.text.sentences import Layout, cut_at, pause_near_middle, with_word_codes
from dynfact.text.values.figures import with_own_decimal_marks
from dynfact.translation.document_state import DocumentState
from dynfact.translation.gathering import Gatherer
from dynfact.translation.repairs import labels
from dynfact.translation.repairs.terms import TermRepairer
from dynfact.translation.resources import Resources
from dynfact.translation.sentence import Sentence

_SHORTEST_TO_HALVE = 40  # characters
_NOT_RETRIED = {"term", "forbidden", "same-as-match", "guessed"}

_Failed = Mapping[Sentence, DocumentState]


def check_and_repair(drafted: Mapping[DocumentState, Sequence[Sentence]]) -> None:
    """Finish each sentence. A faulty one is tried again: without memory, reworded, with other stand-ins, in halves."""
    first = next(iter(drafted))
    checker = _Checker(first.backend, replace(first.resources, memory=first.shared.memory))  # not one file's own
    checker.finish(list(chain(*drafted.values())))
    documents = {sentence: document for document, sentences in drafted.items() for sentence in sentences}
    for sentence in documents:
        sentence.has_failed = sentence.has_failed or bool(sentence.flags)

    def failed() -> _Failed:
        return {sentence: document for sentence, document in documents.items() if _is_retried(sentence)}

    with checker.model.expecting(checker.all_retries(failed(), documents)):
        checker.retry_without_memory(failed())
        checker.retry_labels(documents)
        checker.retry_reworded(failed())
        checker.retry_with_other_stand_ins(failed())
        checker.retry_in_halves(failed())


def _is_retried(sentence: Sentence) -> bool:
    if not set(sentence.flags) - _NOT_RETRIED:
        return False
    return not (labels.is_copied_label(sentence) and labels.may_be_rightly_copied(sentence.source))


class _Checker:
    def __init__(self, backend: Backend, resources: Resources) -> None:
        self.model, self.resources = Gatherer(backend), resources
        self.terms = TermRepairer(backend, resources.glossary, resources.memory)

    def finish(self, sentences: Sequence[Sentence]) -> None:
        if self.resources.checks.term_repairs:
            # Terms are fitted into the candidate that will be taken, and not into one that has another fault.
            for sentence in (it for it in sentences if it.binding_terms and it.faults(it.best)):
                if sound := self._first_sound(sentence, _worth_trying(sentence)):
                    sentence.candidates = [sound, *sentence.candidates]
            self.terms.repair(sentences)
        self.terms.locate(sentences)
        self._accept_all({sentence: self._first_sound(sentence, _worth_trying(sentence)) for sentence in sentences})

    def _first_sound(self, sentence: Sentence, candidates: Candidates) -> Candidate | None:
        """The best that has no fault, as it is or with its values corrected."""
        # The repair of terms has put the candidates in order, so a term that the first lacks is no reason to rerank.
        needs_terms = not self.terms.flags(sentence, sentence.best)
        for rank, drafted in enumerate(candidates):
            for candidate in chain([drafted], sentence.corrected(drafted)):
                if not sentence.faults(candidate) and not (needs_terms and self.terms.flags(sentence, candidate)):
                    return replace(candidate, repairs=(*candidate.repairs, "reranked")) if rank else candidate
        return None

    def _accept_all(self, sound: Mapping[Sentence, Candidate | None]) -> None:
        self.model.each(lambda sentence: self._accept(sentence, sound[sentence]), list(sound))

    def _accept(self, sentence: Sentence, sound: Candidate | None) -> None:
        """Without a sound candidate, the best of all is taken and flagged."""
        chosen = sound or sentence.best
        flags = list(sentence.faults(chosen))
        if sentence.is_guided:
            flags += self._faults_from_memory(sentence, chosen)
        text = (
            with_own_ending(sentence.source, chosen.text, sentence.matches) if self.resources.retriever else chosen.text
        )
        if sentence.checked_pair and compares_values(sentence.checked_pair):
            text = with_own_decimal_marks(sentence.source, text, sentence.checked_pair)
        flags += self.terms.flags(sentence, chosen)
        if sentence.masked.unmask(chosen.text)[0].text.strip():
            sentence.parts = with_codes(sentence.masked, text, self.model.align)
        else:
            sentence.parts = sentence.masked.original.parts()
            flags.append("empty")
        sentence.flags, sentence.accepted = tuple(dict.fromkeys(flags)), (chosen,)
        sentence.repairs = chosen.repairs
        sentence.as_context = Settled(sentence.source, None if flags else text)

    def _faults_from_memory(self, sentence: Sentence, chosen: Candidate) -> list[str]:
        """No other candidate is tried for these, since it would have the same fact in other words."""
        translation, pair = plain_text(sentence.masked.unmask(chosen.text)[0].parts()), self.resources.pair
        if has_old_fact(sentence.text, translation, sentence.matches, pair):
            return ["old-fact"]
        return ["same-as-match"] if repeats_match(sentence.text, translation, sentence.matches, pair[0]) else []

    def all_retries(self, failed: _Failed, sentences: Iterable[Sentence]) -> Iterator[Passage]:
        """All that would be searched if nothing helped."""
        yield from (passage for _, passage in _reworded_labels(sentences, self.resources.pair[0]))
        yield from _with_values_reworded(failed).values()
        yield from ([retry.query] for retry in _without_memory(failed).values())
        yield from ([retry.query] for retry, _ in _with_other_stand_ins(failed).values())
        yield from ([half.query] for _, halves in _in_halves(failed).values() for half in halves)

    def retry_without_memory(self, failed: _Failed) -> None:
        retries = _without_memory(failed)
        for sentence, retry in retries.items():
            retry.matches = sentence.matches
        self._translate_alone(list(retries.values()))
        for sentence, retry in retries.items():
            if not retry.flags:
                _take_over(sentence, [retry], retry.parts, "without-memory")

    def retry_labels(self, sentences: Iterable[Sentence]) -> None:
        attempts = _reworded_labels(sentences, self.resources.pair[0])
        drafts = self.model.draft([passage for _, passage in attempts])
        sound: dict[Sentence, list[Candidate]] = {}
        for (sentence, _), answers in zip(attempts, drafts, strict=True):
            offered = labels.offers(sentence, answers, self.resources.pair[1])
            sound.setdefault(sentence, []).extend(
                it for it in offered if not (sentence.faults(it) or self.terms.flags(sentence, it))
            )
        self._accept_all({it: labels.likeliest(it, sound[it], self.resources.pair[1]) for it in sound})

    def retry_reworded(self, failed: _Failed) -> None:
        attempts = _with_values_reworded(failed)
        offers = {
            sentence: [replace(it, repairs=(*it.repairs, "reworded")) for it in candidates]
            for sentence, candidates in zip(attempts, self.model.draft(list(attempts.values())), strict=True)
        }
        self._accept_all({it: sound for it in offers if (sound := self._first_sound(it, offers[it]))})

    def retry_with_other_stand_ins(self, failed: _Failed) -> None:
        retries = _with_other_stand_ins(failed)
        self._translate_alone([retry for retry, _ in retries.values()])
        for sentence, (retry, amounts) in retries.items():
            if not retry.flags:
                parts = as_text(retry.parts, amounts)
                _take_over(sentence, [retry], parts, "retried")
                sentence.is_without_readings = True

    def retry_in_halves(self, failed: _Failed) -> None:
        retries = _in_halves(failed)
        self._translate_alone([half for _, halves in retries.values() for half in halves])
        for sentence, (layout, halves) in retries.items():
            if halves and not any(half.flags for half in halves):
                parts = layout.assemble([half.parts for half in halves], self.resources.pair[1])
                # The cut may have parted a number from its unit.
                joined = sentence.compared_with(sentence.masked.mask_copies(plain_text(parts)))
                if not (joined and joined.faults):
                    _take_over(sentence, halves, parts, "split")

    def _translate_alone(self, sentences: Sequence[Sentence]) -> None:
        drafts = self.model.draft([[sentence.query] for sentence in sentences])
        for sentence, candidates in zip(sentences, drafts, strict=True):
            sentence.candidates = candidates
        self.finish(sentences)


def _worth_trying(sentence: Sentence) -> Candidates:
    """The rest of a beam that invents or copies is often the same, cut short enough to pass the checks."""
    best, faults = sentence.best, sentence.faults(sentence.best)
    if "untranslated" not in faults:
        return [] if "invented" in faults else sentence.candidates
    if labels.is_copied_label(sentence) or labels.misses_owner(sentence):
        return []
    return [it for it in sentence.candidates if not begins_as_copy(sentence.source, best.text, it.text)]


def _without_memory(failed: _Failed) -> dict[Sentence, Sentence]:
    return {it: _anew(it, document, it.masked.original) for it, document in failed.items() if it.is_guided}


def _with_other_stand_ins(failed: _Failed) -> dict[Sentence, tuple[Sentence, list[Code]]]:
    """An amount that was lost gets a stand-in too. Each new sentence comes with the codes of those."""
    retries = {}
    for sentence, document in failed.items():
        lost = sentence.lost_amounts(plain_text(sentence.parts))
        text, amounts = with_word_codes(sentence.masked.original, lost)
        if text.words:
            retries[sentence] = _anew(sentence, document, text, second_try=True), amounts
    return retries


def _in_halves(failed: _Failed) -> dict[Sentence, tuple[Layout, list[Sentence]]]:
    retries = {}
    for sentence, document in failed.items():
        whole = sentence.masked.original
        if len(whole.text) >= _SHORTEST_TO_HALVE:
            layout = Layout(cut_at(whole, [pause_near_middle(whole.text, 0, len(whole.text))]), was_cut=True)
            retries[sentence] = layout, [_anew(sentence, document, half) for half in layout.sentences]
    return retries


def _anew(sentence: Sentence, document: DocumentState, text: CodedText, second_try: bool = False) -> Sentence:
    """A sentence for another try, in the same form of address."""
    retry = document.new_sentence(text, second_try)
    retry.query = replace(retry.query, formality=sentence.query.formality, primer=sentence.query.primer)
    retry.give_terms(document.resources.glossary.find(retry.source))
    return retry


def _take_over(sentence: Sentence, retries: Sequence[Sentence], parts: Parts, repair: str) -> None:
    sentence.parts, sentence.flags = parts, ()
    sentence.accepted = tuple(candidate for retry in retries for candidate in retry.accepted)
    sentence.repairs = tuple(dict.fromkeys([repair, *(earlier for retry in retries for earlier in retry.repairs)]))
    sources, translations = zip(*(retry.so_far() for retry in retries), strict=True)
    sentence.as_context = Settled(" ".join(sources), " ".join(translations))


def _reworded_labels(sentences: Iterable[Sentence], language: str) -> list[tuple[Sentence, Passage]]:
    return [
        (sentence, sentence.in_context(source=source))
        for sentence in sentences
        if labels.needs_rewording(sentence, language)
        for source in dict.fromkeys(labels.rewordings(sentence.source, language))
        if source != sentence.source
    ]


def _with_values_reworded(sentences: Iterable[Sentence]) -> dict[Sentence, Passage]:
    """The values that came out wrong are written as the target language writes them."""
    comparisons = {it: comparison for it in sentences if (comparison := it.compared_with(it.accepted[0].text))}
    sources = {it: comparisons[it].reworded(it.source) for it in comparisons}
    return {it: it.in_context(source=source) for it, source in sources.items() if source != it.source}
