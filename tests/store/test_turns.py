from kume.store import jobs, models, transitions
from kume.store.turns import Turns
from tests.store.test_transitions import count


def enqueue(database, owner, names, queue=transitions.JOBS_QUEUE):
    with database.of_owner(owner).write() as connection:
        for name in names:
            job = transitions.NewJob("iris", {"algorithm": "mst", "params": {}}, name)
            transitions.enqueue(connection, queue, [job])


def take(database, turns, finish=True):
    lease, (job,) = turns.claim_next(60)
    if finish:
        transitions.succeed(database, lease, job.id, {"summary": {}}, {})
    return jobs.get(database, job.id).name


def test_keys_take_turns_and_so_do_the_jobs_and_comparisons_of_one(database):
    enqueue(database, "ann", "abc", transitions.COMPARISONS_QUEUE)
    enqueue(database, "ann", "de")
    enqueue(database, "bob", "XYZ")
    turns = Turns(database)
    assert "".join(take(database, turns) for _ in range(8)) == "aXdYbZec"
    assert turns.claim_next(60) is None


def test_a_key_that_fills_other_workers_goes_last(database):
    enqueue(database, "ann", "abc")
    enqueue(database, "bob", "XY")
    assert take(database, Turns(database), finish=False) == "a"
    turns = Turns(database)
    assert "".join(take(database, turns) for _ in range(4)) == "XYbc"


def test_cancelled_batches_are_dropped_and_hold_nothing_up(database):
    enqueue(database, "ann", "aaaab")
    with database.write() as connection:
        transitions.cancel_in(connection, models.jobs.c.name == "a")
    assert (take(database, Turns(database)), count(database, models.batches)) == ("b", 0)
