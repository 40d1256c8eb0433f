"""Units of measure: how large each is, and the symbols that all languages use for it."""

from typing import NamedTuple


class Unit(NamedTuple):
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
UNITS = [
    *(Unit(name, size, symbols, is_metric=False) for name, size, symbols in _CUSTOMARY),
    Unit("length-millimeter", 0.001, "mm"),
    Unit("length-centimeter", 0.01, "cm"),
    Unit("length-meter", 1, "m"),
    Unit("length-kilometer", 1000, "km"),
    Unit("area-square-centimeter", 0.0001, "cm²"),
    Unit("area-square-meter", 1, "m², m2"),
    Unit("area-square-kilometer", 1e6, "km², km2"),
    Unit("area-hectare", 1e4, "ha"),
    Unit("volume-milliliter", 0.001, "ml"),
    Unit("volume-liter", 1),
    Unit("volume-cubic-meter", 1000, "m³"),
    Unit("volume-cup", 0.24),
    Unit("volume-teaspoon", 0.005, "tsp"),
    Unit("volume-tablespoon", 0.015, "tbsp"),
    Unit("mass-milligram", 1e-6, "mg"),
    Unit("mass-gram", 0.001, "g"),
    Unit("mass-kilogram", 1, "kg"),
    Unit("mass-tonne", 1000),
    Unit("speed-kilometer-per-hour", 1, "km/h, kmh"),
    Unit("temperature-celsius", 1, "°c, ° c, celsius"),
    Unit("concentr-percent", 1, "%"),
    Unit("duration-second", 1 / 86400),
    Unit("duration-minute", 1 / 1440, "min"),
    Unit("duration-hour", 1 / 24),
    Unit("duration-day", 1),
    Unit("duration-week", 7),
    Unit("duration-month", 30.4),
    Unit("duration-year", 365),
    Unit("duration-decade", 3650),
    Unit("duration-century", 36500),
    Unit("dollar", 1, "$, usd"),
    Unit("euro", 1, "€, eur"),
]
