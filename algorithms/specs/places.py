"""Tells latitude from longitude by the columns' names."""

import re
from collections.abc import Sequence

from kume.algorithms.specs.errors import InvalidInput, listing

_LATITUDE = r"lat|\w*latt?itud(e|es|ine)?|breitengrad|enlem"
_LONGITUDE = r"lon|lng|long|\w*longt?itud(e|es|ine)?|l(ä|ae)ngengrad|boylam"


def latitude_first(names: Sequence[str]) -> list[str]:
    """Names that say nothing keep their order."""
    if len(names) != 2:
        return list(names)
    first, second = (
        (_other_words(name, _LATITUDE) is not None) - (_other_words(name, _LONGITUDE) is not None) for name in names
    )
    if first and first == second:
        both = "latitudes" if first > 0 else "longitudes"
        raise InvalidInput(f"by their names, {listing(names)} are both {both}; haversine takes one of each", "features")
    if first == second:
        return next(iter(_pairs(names, "y", "x")), list(names))
    return list(names if first > second else reversed(names))


def find_place(names: Sequence[str]) -> list[str] | None:
    """The latitude and the longitude among these, if their names show them."""
    pairs = _pairs(names, _LATITUDE, _LONGITUDE) or _pairs(names, "y", "x")
    if len(pairs) > 1:
        places = listing(" with ".join(pair) for pair in pairs)
        raise InvalidInput(f"there is more than one place a row ({places}); name one pair in features", "features")
    return pairs[0] if pairs else None


def _pairs(names: Sequence[str], latitude: str, longitude: str) -> list[list[str]]:
    """Those whose names are otherwise alike, such as `pickup_lat` and `pickup_lng`."""
    latitudes, longitudes = (
        [(name, rest) for name in names if (rest := _other_words(name, word)) is not None]
        for word in (latitude, longitude)
    )
    return [[one, other] for one, rest in latitudes for other, alike in longitudes if rest == alike and one != other]


def _other_words(name: str, word: str) -> list[str] | None:
    """None unless the name has that word. A compass point, as in `Latitude (°N)`, does not count."""
    words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    others = [each for each in words if not re.fullmatch(word, each)]
    return [each for each in others if each not in ("n", "s", "e", "w")] if len(others) < len(words) else None
