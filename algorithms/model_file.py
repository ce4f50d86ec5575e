"""The model file: a zip of JSON and .npy, which holds a whole result and all that predicting takes. Never pickle.

`model.json` has the format's version, the summary, the recipe, the preparation and the model's settings. Beside it are
`arrays/NAME.npy` and, for a model that compares new rows with fitted ones, their features as `references/N.npy`.
A column of dates also has `references/N.times.npy`: each level, in days since 1970.
"""

import json
import zipfile
from typing import IO, Any

import numpy as np
from pydantic import BaseModel, ValidationError

from kume.algorithms.specs.errors import InvalidInput, TooLarge
from kume.algorithms.specs.outcome import LazyArrays, Outcome, SavedModel, Trained, kept_arrays
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.result import Summary
from kume.algorithms.specs.table import Column

FORMAT = 1
_MANIFEST = "model.json"


class _Manifest(BaseModel):
    format: int
    summary: Summary
    recipe: Recipe
    preparation: dict[str, Any]
    model: SavedModel
    reference_levels: list[list[str] | None]  # for each feature; empty if there are no reference rows


def write(outcome: Outcome, file: IO[bytes]) -> None:
    """The same outcome always gives the same bytes, if the file can seek."""
    summary, trained = outcome
    references = list(trained.references().values())
    manifest = _Manifest(
        format=FORMAT,
        summary=summary,
        recipe=trained.recipe.model_copy(update={"truth": None, "weights": None}),  # predicting needs neither
        preparation=json.loads(trained.preparation),
        model=trained.model,
        reference_levels=[column.levels for column in references],
    )
    with zipfile.ZipFile(file, "w") as archive:

        def add(name: str, array: np.ndarray) -> None:
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, np.ascontiguousarray(array), allow_pickle=False)

        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest.model_dump_json(indent=1))
        for name, array in kept_arrays(trained.arrays):
            add(f"arrays/{name}", array)
        for index, column in enumerate(references):
            add(f"references/{index}", column.values)
            if column.times is not None:
                add(f"references/{index}.times", column.times)


def read(file: IO[bytes], most_bytes: int) -> Outcome:
    """Checks the archive and the types of its parts. `Predictor.check` then sees that they fit together."""
    try:
        with zipfile.ZipFile(file) as archive:
            if (size := sum(member.file_size for member in archive.infolist())) > most_bytes:
                limit = f"the limit, KUME_MAX_UNPACKED_SIZE, is {most_bytes:,}"
                raise TooLarge(f"the model file would unpack to {size:,} bytes: {limit}")
            return _outcome_in(archive)
    except InvalidInput:
        raise
    except Exception as error:  # zipfile, its codecs and numpy raise a dozen kinds between them
        raise damaged(error) from None


def damaged(error: Exception) -> InvalidInput:
    cause = InvalidInput.from_errors(error.errors()) if isinstance(error, ValidationError) else error
    return InvalidInput(f"this is not a kume model file, or it is damaged ({str(cause)[:200]}); save it again")


def _outcome_in(archive: zipfile.ZipFile) -> Outcome:
    def array(name: str) -> np.ndarray:
        with archive.open(f"{name}.npy") as member:
            found: np.ndarray = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1) or found.dtype.kind not in "bif":  # reaching the end has zipfile check the sum
                raise ValueError(f"{name} is not an array of numbers")
        return np.ascontiguousarray(found)

    def reference(name: str, levels: list[str] | None) -> Column:
        times = array(f"{name}.times") if f"{name}.times.npy" in members else None
        return Column(array(name), levels, times=times)

    members = set(archive.namelist())
    fields = json.loads(archive.read(_MANIFEST))
    if fields["format"] > FORMAT:
        raise InvalidInput(
            f"this model file has format {fields['format']}, and this kume reads up to {FORMAT}; upgrade kume"
        )
    manifest = _Manifest.model_validate(fields)
    summary, recipe = manifest.summary, manifest.recipe
    arrays = LazyArrays(summary.arrays, lambda name: array(f"arrays/{name}"))
    if dict(kept_arrays(arrays))["labels"].ndim != 1:  # this reads them all, while the file is open
        raise ValueError("its labels are not a list")
    references = {
        (recipe.features or [])[index]: reference(f"references/{index}", levels)
        for index, levels in enumerate(manifest.reference_levels)
    }
    preparation = json.dumps(manifest.preparation)
    trained = Trained(
        recipe,
        summary.params,
        summary.n_clusters,
        preparation,
        manifest.model,
        arrays,
        lambda: references,
        summary.job_id,
    )
    return Outcome(summary, trained)
