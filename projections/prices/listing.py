"""Answers a JSON list of models with their prices. genai-prices fetches only if `UpdatePrices` is started."""

import sys
from contextlib import suppress
from datetime import UTC, date, datetime, time

import msgspec
from genai_prices import Usage, calc_price
from genai_prices.types import (
    ConditionalPrice,
    ModelInfo,
    ModelPrice,
    StartDateConstraint,
    TieredPrices,
    TimeOfDateConstraint,
)

from forge.projections.prices import DAY_MILLIS, Price, Rates


def prices(name: str) -> list[Price]:
    """A service tier follows the model's name in parentheses."""
    name, _, tier = name.removesuffix(")").partition(" (")
    standard = of_model(model) if (model := _model(name)) else []
    return _of_tier(model, tier, standard) if model and standard else []


def of_model(model: ModelInfo) -> list[Price]:
    listed = model.prices if isinstance(model.prices, list) else [ConditionalPrice(prices=model.prices)]
    return [_price(each) for each in listed] if all(each.prices.input_mtok is not None for each in listed) else []


def _of_tier(model: ModelInfo, tier: str, standard: list[Price]) -> list[Price]:
    """The list dates a tier's prices from when it first checked them, so the first also stands for earlier requests."""
    asked = {"service_tier": tier, "speed": tier}
    variants = [each for each in model.price_variants or () if each.when.items() <= asked.items()]
    if not (starts := {_price(ConditionalPrice(each.constraint, prices=each.prices)).since for each in variants}):
        return standard
    starts |= {price.since for price in standard if price.since > min(starts)}
    resolved = ((at, model.get_prices(datetime.fromtimestamp(at / 1000, UTC), asked)) for at in sorted(starts))
    return [_price(ConditionalPrice(prices=listed))._replace(since=at) for at, listed in resolved]


def _model(name: str) -> ModelInfo | None:
    """Hosts record no provider. The maker's price comes first, then that of a gateway that spells the name so."""
    prefix, _, rest = name.partition("/")
    for model, provider in ((name, None), (rest, prefix), (name, "openrouter"), (name, "aws"), (name, "zai")):
        with suppress(LookupError):
            if model and (provider != "openrouter" or rest):
                return calc_price(Usage(), model, provider_id=provider).model
    return None


def _price(listed: ConditionalPrice) -> Price:
    tiered = [each for each in vars(listed.prices).values() if isinstance(each, TieredPrices)]
    starts = sorted({0, *(tier.start for each in tiered for tier in each.tiers)})
    tiers = [(start, _rates(listed.prices, start)) for start in starts]
    match listed.constraint:
        case StartDateConstraint(start_date=day):
            return Price(tiers, since=_millis(day, time()))
        case TimeOfDateConstraint(start_time=start, end_time=end):
            any_day = date(2000, 1, 1)
            return Price(tiers, hours=(_millis(any_day, start) % DAY_MILLIS, _millis(any_day, end) % DAY_MILLIS))
    return Price(tiers)


def _rates(price: ModelPrice, above: int) -> Rates:
    """A kind of token without a price of its own costs what the wider kind does."""

    def rate(key: str, otherwise: float = 0) -> float:
        value = getattr(price, f"{key}_mtok")
        if isinstance(value, TieredPrices):
            value = next((tier.price for tier in reversed(value.tiers) if above >= tier.start), value.base)
        return otherwise if value is None else float(value)

    fresh = rate("input")
    write = rate("cache_write", fresh)
    return Rates(fresh, rate("cache_read", fresh), write, rate("cache_write_1h", write), rate("output"))


def _millis(day: date, moment: time) -> int:
    return round(datetime.combine(day, moment, moment.tzinfo or UTC).timestamp() * 1000)


if __name__ == "__main__":
    names = msgspec.json.decode(sys.stdin.buffer.read(), type=list[str])
    sys.stdout.buffer.write(msgspec.json.encode({name: prices(name) for name in names}))
