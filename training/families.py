"""Random labelled datasets. A negative class is background noise, which is left out of the scoring."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from kume.algorithms.arrays import Floats

Labelled = tuple[Floats, np.ndarray]
Family = Callable[[Generator], Labelled]


def stacked(groups: list[Floats]) -> Labelled:
    return np.vstack(groups), np.repeat(np.arange(len(groups)), [len(group) for group in groups])


def between(random: Generator, low: float, high: float) -> float:
    """Evenly on a log scale."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _sizes(random: Generator, count: int, most: float = 3000) -> list[int]:
    shares = np.exp(random.normal(0, random.choice([0, 0, 0.3, 0.6, 1.1]), count))
    total = between(random, max(140, 25 * count), max(most, 70 * count))
    return [max(10, int(size)) for size in total * shares / shares.sum()]


def _rotation(random: Generator, features: int) -> Floats:
    return np.asarray(np.linalg.qr(random.normal(size=(features, features)))[0])


def _blobs(random: Generator, features: int, count: int, stretch: float, gap: float) -> Labelled:
    """Each is walked out from the middle until it is `gap` of their joint radii from all the others."""
    unevenness, shared = random.choice([0, 0.2, 0.5]), random.random() < 0.4
    maps: list[Floats] = []
    centers: list[Floats] = []
    tails, looseness = (
        _one_of(random, "normal", "normal", "normal", "heavy", "skewed", "flat"),
        _one_of(random, 0.05, 0.2, 0.6),
    )
    for _ in range(count):
        shape = np.exp(random.normal(0, stretch, (features, 1))) * _rotation(random, features)
        maps.append((maps[0] if shared and maps else shape) * np.exp(random.normal(0, unevenness)))
        needed, center = gap * np.exp(abs(random.normal(0, looseness))), np.zeros(features)
        direction = random.normal(size=features) * (np.arange(features) < max(2, int(random.integers(count + 2))))
        while any(
            (offset := center - other) @ offset
            <= needed * (np.linalg.norm(maps[-1] @ offset) + np.linalg.norm(theirs @ offset))
            for other, theirs in zip(centers, maps, strict=False)
        ):
            center = center + 0.25 * direction / np.linalg.norm(direction) * (1 + np.linalg.norm(center) / 15)
        centers.append(center)
    draws: dict[str, Callable[[tuple[int, int]], Floats]] = {
        "normal": lambda size: random.normal(size=size),
        "heavy": lambda size: random.standard_t(5, size) * 0.8,
        "skewed": lambda size: (random.gamma(3, size=size) - 3) / 3**0.5,
        "flat": lambda size: random.uniform(-1.7, 1.7, size),
    }
    sizes = _sizes(random, count, 3000 if features < 5 else 1500)
    return stacked(
        [center + draws[tails]((size, features)) @ own for center, own, size in zip(centers, maps, sizes, strict=True)]
    )


def _one_of[Choice](random: Generator, *choices: Choice) -> Choice:
    return choices[random.choice(len(choices))]


def few_blobs(random: Generator) -> Labelled:
    count, stretch = round(between(random, 1.6, 11)), _one_of(random, 0, 0.25, 0.6)
    return _blobs(random, _one_of(random, 1, 2, 2, 2, 2, 3, 3), count, stretch, between(random, 1.4, 3.5))


def many_blobs(random: Generator) -> Labelled:
    return _blobs(
        random,
        _one_of(random, 2, 2, 2, 3),
        round(between(random, 10, 60)),
        _one_of(random, 0, 0.15),
        between(random, 1.7, 3),
    )


def tables(random: Generator) -> Labelled:
    """Many correlated columns, often in different units, and some that say nothing."""
    features = round(between(random, 4, 36))
    points, classes = _blobs(
        random, features, round(between(random, 1.6, 9)), _one_of(random, 0.1, 0.4, 0.7), between(random, 1.3, 3.5)
    )
    points = points @ _rotation(random, features)
    if random.random() < 0.25:
        points = np.hstack([points, random.normal(size=(len(points), random.integers(1, 4)))])
    if random.random() < 0.25:
        points[:, ::3] = np.exp(0.6 * points[:, ::3] / points[:, ::3].std(axis=0))
    return points * np.exp(random.normal(0, random.choice([0, 0, 0.4, 1.5, 2.5]), points.shape[1])), classes


def _figure(random: Generator, size: int) -> Floats:
    along, scale, width = random.random(size), between(random, 0.5, 2.5), between(random, 0.02, 0.14)
    if random.random() < 0.3:
        along = (np.arange(size) + random.random(size)) / size
    across = (random.normal(size=size) if random.random() < 0.5 else random.uniform(-2, 2, size)) * width
    match random.integers(6):
        case 0:
            angles = 2 * np.pi * random.random(size)
            points = np.sqrt(along)[:, None] * np.column_stack(
                [np.cos(angles), np.sin(angles) * random.uniform(0.5, 1)]
            )
        case 1:
            points = random.uniform(-1, 1, (size, 2)) * [1, between(random, 0.1, 1)]
        case 2:
            angles = along * min(2 * np.pi, random.uniform(2, 7.5))
            points = (1.4 + across)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        case 3:
            points = np.column_stack(
                [4 * along - 2, random.uniform(0, 0.6) * np.sin(along * random.uniform(3, 10)) + across]
            )
        case 4:
            bent = along > random.uniform(0.3, 0.7)
            points = np.column_stack(
                [np.where(bent, across, 2.5 * random.random(size)), np.where(bent, 2.5 * random.random(size), across)]
            )
        case _:
            points = random.normal(0, 0.35, (size, 2))
    return np.asarray(scale * points @ _rotation(random, 2))


def figures(random: Generator) -> Labelled:
    """Discs, bars, arcs, waves and corners, packed with a gap between them; some are joined by a thin bridge."""
    groups: list[Floats] = []
    gap = between(random, 1.5, 7)
    for size in _sizes(random, round(between(random, 1.6, 9)), 4000):
        figure, direction = _figure(random, max(size, 40)), random.normal(size=2)
        spacing = np.median(KDTree(figure).query(figure, [4])[0])
        others = KDTree(np.vstack(groups)) if groups else None
        while others and np.quantile(others.query(figure)[0], 0.005) < gap * spacing * 0.7:
            figure = figure + 0.12 * direction / np.linalg.norm(direction)
        groups.append(figure)
    points, classes = stacked(groups)
    if random.random() < 0.15:
        bridge = np.linspace(groups[0][0], groups[1][0], len(points) // 40)
        points, classes = np.vstack([points, bridge]), np.pad(classes, (0, len(bridge)), constant_values=-1)
    return points, classes


def nested(random: Generator) -> Labelled:
    """Rings or shells around a core, the arms of a spiral, or stripes."""
    count, width, kind = int(random.integers(2, 6)), between(random, 0.02, 0.17), random.integers(4)
    features, turns, first = random.choice([2, 2, 3]), random.uniform(0.5, 2), random.choice([0, 0.6, 1])
    groups = []
    for index, size in enumerate(_sizes(random, count)):
        size = max(size, 90)
        along = (np.arange(size) + random.random(size) * random.choice([1, 8])) / size
        if kind <= 1:
            directions = random.normal(size=(size, features))
            group = directions / np.linalg.norm(directions, axis=1, keepdims=True) * (first + index)
        elif kind == 2:
            angles = 2 * np.pi * (along * turns + index / count)
            group = (1 + along * turns * count)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        else:
            group = np.column_stack([along * 6 * turns, index + first * np.sin(along * 5)])
        groups.append(group + random.normal(0, width if first + index or kind > 1 else 0.2, group.shape))
    return stacked(groups)


def surveys(random: Generator) -> Labelled:
    """Answers that follow each class's habits, but not always: one column a choice, or steps on a short scale."""
    count, questions, choices = (
        round(between(random, 1.2, 7)),
        round(between(random, 5, 30)),
        int(random.integers(2, 6)),
    )
    sizes, stray, is_scale = _sizes(random, count, 1000), random.uniform(0.05, 0.5), random.random() < 0.35
    habits, classes = random.integers(choices, size=(count, questions)), np.repeat(np.arange(count), sizes)
    shape = len(classes), questions
    if is_scale:
        return np.clip(np.rint(habits[classes] + random.normal(0, 0.2 + 1.5 * stray, shape)), 0, choices - 1), classes
    answers = np.where(
        random.random(shape) < (stray if count > 1 else 1), random.integers(choices, size=shape), habits[classes]
    )
    return np.eye(choices)[answers].reshape(len(classes), -1), classes


def structureless(random: Generator) -> Labelled:
    size = round(between(random, 80, 3000)), random.choice([1, 2, 2, 2, 3, 5, 10, 10, 20])
    points = random.random(size) if random.random() < 0.5 else random.normal(size=size)
    return points * np.exp(random.normal(0, random.choice([0, 0, 0.5]), size[1])), np.zeros(size[0], int)


FITTED_ON: list[Family] = [
    *[few_blobs] * 3,
    many_blobs,
    *[tables] * 3,
    *[figures] * 4,
    *[nested] * 2,
    structureless,
    *[surveys] * 2,
]


def draw(family: Family, seed: int) -> Labelled:
    """With, now and then, background noise, rounding or repeated rows."""
    random = np.random.default_rng(seed)
    points, classes = family(random)
    if classes.any() and points.shape[1] <= 3 and random.random() < 0.25:
        noise = random.uniform(
            points.min(axis=0), points.max(axis=0), (int(len(points) * between(random, 0.01, 0.15)), points.shape[1])
        )
        points, classes = np.vstack([points, noise]), np.pad(classes, (0, len(noise)), constant_values=-1)
    if random.random() < 0.15:
        steps = (points.std(axis=0) + 1e-9) / between(random, 8, 60)
        points = np.rint(points / steps) * steps
    order = random.permutation(len(points))
    if random.random() < 0.06:
        order = random.choice(order[: max(100, len(order) // 3)], len(order))
    return points[order], classes[order]
