from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pytest

from kume.store import jobs, models, transitions
from kume.store.lending import BatchResults
from tests.store.test_transitions import count, enqueue

EDGES = np.arange(50_000)
FILES_A_RESULT = 3


def arrays_of(run):
    return {"edges": EDGES, "labels": EDGES % (2 + run)}


def batch_of(database, size):
    batch, *job_ids = enqueue(database, size)
    results = BatchResults(database, transitions.claim(database, batch, 60)[0], size)
    return job_ids, lambda run: results.add(
        job_ids[run], {"summary": {}}, jobs.result_files(arrays_of(run).items(), b"{}")
    )


def assert_whole(database, job_id, run):
    found = jobs.read_arrays(database, jobs.get(database, job_id, with_result=True), ["edges", "labels"])
    np.testing.assert_equal(found, arrays_of(run))


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_repeated_array_is_stored_once_and_lasts_until_its_last_job_goes(database, order):
    before = count(database, models.chunks)
    job_ids, add = batch_of(database, 3)
    for run in range(3):
        add(run)
    assert count(database, models.chunks) == before + 3 * FILES_A_RESULT - 2
    for place, run in enumerate(order):
        for left in order[place:]:
            assert_whole(database, job_ids[left], left)
        jobs.remove(database, job_ids[run])
    assert count(database, models.chunks) == before


def test_a_batch_goes_on_when_its_lender_is_deleted(database):
    before = count(database, models.chunks)
    job_ids, add = batch_of(database, 3)
    add(0)
    jobs.remove(database, job_ids[0])
    for run in (1, 2):
        add(run)
        assert_whole(database, job_ids[run], run)
    assert count(database, models.chunks) == before + 2 * FILES_A_RESULT - 1


def test_deleting_while_a_batch_is_stored_loses_and_leaks_nothing(database):
    before = count(database, models.chunks)
    job_ids, add = batch_of(database, 40)
    with ThreadPoolExecutor(4) as pool:
        removals = []
        for run, job_id in enumerate(job_ids):
            add(run)
            assert_whole(database, job_id, run)
            removals.append(pool.submit(jobs.remove, database, job_id))
    assert [removal.exception() for removal in removals] == [None] * 40
    assert count(database, models.chunks) == before
