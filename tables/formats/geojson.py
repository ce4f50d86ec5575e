"""Reads GeoJSON points: each feature's properties, and then its coordinates."""

from typing import Any

from kume.algorithms.specs.errors import InvalidInput
from kume.tables.cells import Frame, Place
from kume.tables.formats.records import read_records


def is_feature(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") == "Feature" and "geometry" in value


def read_features(features: list[Any], place: Place) -> Frame:
    points = [_point_of(feature, place(row)) for row, feature in enumerate(features)]
    are_degrees = all(abs(point[0]) <= 360 and abs(point[1]) <= 90 for point in points if point)
    axes = ("longitude", "latitude", "altitude") if are_degrees else ("x", "y", "z")
    rows = [
        ({"id": feature["id"]} if "id" in feature else {}) | dict(zip(axes, point, strict=False))
        for feature, point in zip(features, points, strict=True)
    ]
    properties = [feature.get("properties") or {} for feature in features]
    # A property may repeat a coordinate or the id. If it differs anywhere, both are kept.
    renamed = {
        name: f"properties.{name}"
        for own, row in zip(properties, rows, strict=True)
        for name in row
        if own.get(name, row[name]) != row[name]
    }
    named = ({renamed.get(name, name): value for name, value in own.items()} for own in properties)
    frame = read_records([own | row for own, row in zip(named, rows, strict=True)], place)
    frame.read_as["format"] = "geojson"
    if not are_degrees:
        frame.warnings.append("The coordinates are not longitudes and latitudes, so they are named x and y.")
    return frame


def _point_of(feature: Any, place: str) -> list[float]:
    """Empty for a feature that has no place."""
    if not is_feature(feature) or not all(
        isinstance(feature.get(key), dict | None) for key in ("geometry", "properties")
    ):
        raise InvalidInput(f"{place} is not a GeoJSON feature", "data")
    if not (geometry := feature["geometry"]):
        return []
    if (kind := geometry.get("type")) != "Point":
        raise InvalidInput(
            f"{place} is a {str(kind)[:40]!r}, and only points are read; use each shape's centroid", "data"
        )
    point = geometry.get("coordinates")
    if not isinstance(point, list) or len(point) not in (0, 2, 3) or not set(map(type, point)) <= {int, float}:
        raise InvalidInput(f"{place}: a point's coordinates must be two or three numbers", "data")
    return point
