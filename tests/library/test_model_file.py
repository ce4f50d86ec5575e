import io
import json
import pickle
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

import kume
from tests.support.data import IRIS, SPECIES, npy_bytes

WRITTEN = sorted(Path(__file__).with_name("written").glob("*.kume"))


def saved(result, tmp_path):
    result.save(tmp_path / "model.kume")
    return (tmp_path / "model.kume").read_bytes()


def members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    file.seek(0)
    return file


def with_manifest(files, change):
    manifest = json.loads(files["model.json"])
    change(manifest)
    return zipped(files | {"model.json": json.dumps(manifest)})


@pytest.fixture
def kmeans(tmp_path):
    return members(saved(kume.cluster(IRIS, "kmeans", k=3), tmp_path))


def test_it_holds_the_whole_result_and_saves_again_to_the_same_bytes(tmp_path):
    result = kume.cluster(IRIS, "agglomerative", k=3, truth=SPECIES)
    content = saved(result, tmp_path)
    loaded = kume.load(tmp_path / "model.kume")
    assert loaded.to_dict() == result.to_dict() and repr(loaded) == repr(result)
    for name, array in result.arrays.items():
        np.testing.assert_array_equal(loaded.arrays[name], array)
    assert saved(loaded, tmp_path) == saved(result.predict(IRIS[:3]), tmp_path) == content
    assert [path.name for path in tmp_path.iterdir()] == ["model.kume"]


def test_it_holds_only_the_rows_that_predicting_needs(kmeans, tmp_path):
    assert not any(name.startswith("references") for name in kmeans)
    result = kume.cluster(IRIS, "pam", k=3)
    kept = np.load(io.BytesIO(members(saved(result, tmp_path))["references/0.npy"]))
    np.testing.assert_array_equal(kept, IRIS[result.arrays["medoids"], 0])


def test_a_pickled_prediction_keeps_its_own_labels_and_still_predicts():
    result = kume.cluster(IRIS, "kmeans", k=3)
    again = pickle.loads(pickle.dumps(result.predict(IRIS[100:103])))
    np.testing.assert_array_equal(again.labels, result.labels[100:103])
    np.testing.assert_array_equal(again.predict(IRIS).labels, result.labels)


@pytest.mark.parametrize("path", WRITTEN, ids=lambda path: path.name)
def test_a_file_of_each_released_format_still_predicts(path):
    loaded = kume.load(path)
    np.testing.assert_array_equal(loaded.predict(IRIS).labels, loaded.labels)
    assert loaded.n_clusters > 1


def test_a_newer_file_says_to_upgrade(kmeans):
    with pytest.raises(kume.InvalidInput, match=r"format 2.*upgrade kume"):
        kume.load(with_manifest(kmeans, lambda manifest: manifest.update(format=2, summary="anything")))


def test_an_oversized_file_is_refused_before_it_is_unpacked(kmeans, monkeypatch):
    monkeypatch.setattr(kume.tables.limits.table_limits(), "max_unpacked_size", 10**6)
    with pytest.raises(kume.InvalidInput, match="KUME_MAX_UNPACKED_SIZE"):
        kume.load(zipped(kmeans | {"arrays/labels.npy": npy_bytes(np.zeros(10**6, np.int32))}))


def test_a_pickle_inside_is_never_run(kmeans, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    with pytest.raises(kume.InvalidInput, match="damaged"):
        kume.load(zipped(kmeans | {"arrays/centers.npy": npy_bytes(np.array([Trap()]))}))
    with pytest.raises(kume.InvalidInput, match="not a kume model file"):
        kume.load(io.BytesIO(pickle.dumps(Trap())))
    with pytest.raises(kume.InvalidInput, match="damaged"):
        kume.load(with_manifest(kmeans, lambda manifest: manifest["model"].update(algorithm="antigravity")))
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("algorithm", "name", "change"),
    [
        ("kmeans", "arrays/centers", lambda centers: centers[:, :2]),
        ("kmeans", "arrays/centers", lambda centers: centers[:0]),
        ("kmeans", "arrays/centers", lambda centers: centers[:2]),
        ("kmeans", "arrays/centers", lambda centers: centers * np.nan),
        ("kmeans", "arrays/centers", lambda centers: centers.astype(np.int32)),
        ("gaussian_mixture", "arrays/covariances", lambda covariances: covariances[:2]),
        ("monothetic", "arrays/splits", lambda splits: splits + [0, 10**6, 0, 0]),  # noqa: RUF005
        ("pam", "arrays/medoids", lambda medoids: medoids + 1000),
        ("genie", "references/0", lambda values: values[:10]),
        ("genie", "references/0", lambda values: values * np.nan),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(algorithm, name, change, tmp_path):
    files = members(saved(kume.cluster(IRIS, algorithm, k=3), tmp_path))
    changed = npy_bytes(change(np.load(io.BytesIO(files[f"{name}.npy"]))))
    with pytest.raises(kume.InvalidInput, match="damaged"):
        kume.load(zipped(files | {f"{name}.npy": changed}))


def test_a_cut_or_corrupted_file_is_refused_or_unharmed(tmp_path):
    result = kume.cluster(IRIS, "dbscan", preprocess={"scale": "standard"})
    content, draw, refused = saved(result, tmp_path), random.Random(0), 0
    for _ in range(150):
        place = draw.randrange(len(content))
        damage = draw.choice([b"", bytes([content[place] ^ 1 << draw.randrange(8)]) + content[place + 1 :]])
        try:
            loaded = kume.load(io.BytesIO(content[:place] + damage))
        except kume.InvalidInput:
            refused += 1
        else:  # such as a date in the archive's index
            assert loaded.to_dict() == result.to_dict()
            np.testing.assert_array_equal(loaded.predict(IRIS).labels, result.labels)
    assert refused > 120
