"""Units of measure: how large each is, and the symbols that all languages use for it."""

from typing import NamedTuple


class Measure(NamedTuple):
    name: str
    """As in Unicode's CLDR, where it begins with what is measured. A currency has no such beginning."""
    size: float
    """In the metric unit of its kind, or in days."""
    symbols: str = ""
    """In lower case, with commas between them."""
    is_metric: bool = True
    """False for the units that a model tends to replace with metric ones, while it keeps the number."""

    @property
    def measures(self) -> str:
        return self.name.partition("-")[0]

    def to_metric(self, amount: float) -> float:
        return (amount - 32) * self.size if self.name == "temperature-fahrenheit" else amount * self.size


_CUSTOMARY = [
    ("length-inch", 0.0254, "in."),
    ("length-foot", 0.3048, "ft"),
    ("length-yard", 0.9144, "yd, yds"),
    ("length-mile", 1609.34, "mi"),
    ("length-nautical-mile", 1852, ""),
    ("area-square-inch", 0.000645, "sq in"),
    ("area-square-foot", 0.0929, "sq ft, ft²"),
    ("area-square-yard", 0.8361, "sq yd"),
    ("area-square-mile", 2.59e6, "sq mi"),
    ("area-acre", 4046.86, ""),
    ("volume-fluid-ounce", 0.0296, "fl oz, fl. oz"),
    ("volume-pint", 0.52, ""),  # between the American and the British one, as are the next two
    ("volume-quart", 1.04, "qt"),
    ("volume-gallon", 4.1, "gal"),
    ("volume-cubic-foot", 28.317, "cu ft"),
    ("mass-ounce", 0.02835, "oz"),
    ("mass-pound", 0.4536, "lb, lbs, £, gbp"),  # most languages have one word for the weight and the money
    ("mass-stone", 6.35, ""),
    ("speed-mile-per-hour", 1.609, "mph"),
    ("temperature-fahrenheit", 5 / 9, "°f, ° f, fahrenheit"),
]
PERCENT = Measure("concentr-percent", 1, "%")
UNITS = [
    *(Measure(name, size, symbols, is_metric=False) for name, size, symbols in _CUSTOMARY),
    Measure("length-millimeter", 0.001, "mm"),
    Measure("length-centimeter", 0.01, "cm"),
    Measure("length-meter", 1, "m"),
    Measure("length-kilometer", 1000, "km"),
    Measure("area-square-centimeter", 0.0001, "cm²"),
    Measure("area-square-meter", 1, "m², m2"),
    Measure("area-square-kilometer", 1e6, "km², km2"),
    Measure("area-hectare", 1e4, "ha"),
    Measure("volume-milliliter", 0.001, "ml"),
    Measure("volume-liter", 1),
    Measure("volume-cubic-meter", 1000, "m³"),
    Measure("volume-cup", 0.24),
    Measure("volume-teaspoon", 0.005, "tsp"),
    Measure("volume-tablespoon", 0.015, "tbsp"),
    Measure("mass-milligram", 1e-6, "mg"),
    Measure("mass-gram", 0.001, "g"),
    Measure("mass-kilogram", 1, "kg"),
    Measure("mass-tonne", 1000),
    Measure("speed-kilometer-per-hour", 1, "km/h, kmh"),
    Measure("temperature-celsius", 1, "°c, ° c, celsius"),
    PERCENT,
    Measure("duration-second", 1 / 86400),
    Measure("duration-minute", 1 / 1440, "min"),
    Measure("duration-hour", 1 / 24),
    Measure("duration-day", 1),
    Measure("duration-week", 7),
    Measure("duration-month", 30.4),
    Measure("duration-year", 365),
    Measure("duration-decade", 3650),
    Measure("duration-century", 36500),
    Measure("dollar", 1, "$, usd"),
    Measure("euro", 1, "€, eur"),
]
