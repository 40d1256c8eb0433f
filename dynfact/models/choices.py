"""Which published models translate a pair, and which of them is the default. Nothing here uses the network."""

from collections.abc import Iterator
from typing import NamedTuple

from dynfact.errors import DynfactError
from dynfact.languages.codes import LanguagePair, check_tag, primary_language
from dynfact.languages.model_tags import model_tag
from dynfact.models.published import DEFAULTS, MADLAD, MULTILINGUAL, Published


class Choice(NamedTuple):
    name: str
    target_tag: str
    """Empty if the table has none."""
    licence: str

    @property
    def terms(self) -> str:
        return self.licence + (", non-commercial" if "-NC-" in self.licence else "")


class ModelNeededError(DynfactError):
    """The default model cannot be had. `model` is the one to try, and `advice` leads up to it."""

    def __init__(self, cause: str, pair: LanguagePair) -> None:
        choice = suggestion(pair)
        self.model = choice.name
        self.advice = (
            f"{cause}. `dynfact models -s {pair[0]} -t {pair[1]}` lists the choices. "
            f"To try the multilingual {choice.name} ({choice.terms})"
        )
        super().__init__(f"{self.advice}, add --model {choice.name}")


def default_choice(pair: LanguagePair) -> Choice | None:
    for tag in pair:
        check_tag(tag)
    if primary_language(pair[0]) == primary_language(pair[1]):
        return None
    return next(_serving(DEFAULTS, pair), None)


def choices(pair: LanguagePair) -> list[Choice]:
    """The default first, if there is one."""
    own = _serving(DEFAULTS, pair) if default_choice(pair) else []
    return list(dict.fromkeys([*own, *_serving(MULTILINGUAL, pair)]))


def suggestion(pair: LanguagePair) -> Choice:
    """A multilingual model other than the default. Failing all, MADLAD-400, whose list here is not whole."""
    others = (choice for choice in _serving(MULTILINGUAL, pair) if choice != default_choice(pair))
    return next(others, Choice(MADLAD.name, "", MADLAD.licence))


def _serving(models: list[Published], pair: LanguagePair) -> Iterator[Choice]:
    for model in models:
        if model_tag(pair[0], model.sources, to_read=True) and (tag := model_tag(pair[1], model.targets)):
            yield Choice(model.name, model.tag_form.format(tag), model.licence)
