"""When uncertainty is high enough for an update."""

from bisect import insort

from dynfact.adaptation.adadpi.learning_settings import TermLearning

_ENOUGH_TO_CALIBRATE = 5


class Threshold:
    """The fixed one, or else the score that the wanted share of the document's sentences so far has passed."""

    def __init__(self, settings: TermLearning) -> None:
        self.settings = settings
        self._scores: list[float] = []

    def add(self, score: float) -> None:
        insort(self._scores, score)

    @property
    def value(self) -> float | None:
        if self.settings.threshold:
            return self.settings.threshold
        count = len(self._scores)
        if count < _ENOUGH_TO_CALIBRATE or not self.settings.rate:
            return None
        place = count - 1 - round(self.settings.rate * count)
        return self._scores[place] if place >= 0 else 0.0

    def is_passed(self, score: float) -> bool:
        return self.value is not None and score > self.value
