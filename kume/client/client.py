import io
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Self
from urllib.parse import quote

from pydantic_core import to_json

from kume.algorithms.specs.errors import InvalidInput
from kume.client import connection
from kume.client.errors import ServiceError
from kume.client.results import RemoteResult
from kume.client.tables import StoredTable
from kume.client.uploads import upload
from kume.client.work import carry_out, stored, until_ended
from kume.comparison import Comparison
from kume.display import ProgressBar
from kume.inputs import index_of, job_request
from kume.tables.sources import plain


class Client:
    """Clusters on a service, with the calls and the results of `kume.cluster` and `kume.compare`.

    `url` defaults to `KUME_URL`, or else `http://127.0.0.1:8000`, and `key` to `KUME_API_KEY`. A request that meets a
    lost connection or a busy service is tried again for `retry_seconds`, and never makes a second dataset or job.
    Bad input raises `InvalidInput`, and any other failure `ServiceError`.
    """

    def __init__(self, url: str | None = None, key: str | None = None, *, retry_seconds: float = 60) -> None:
        url = url or os.environ.get("KUME_URL") or connection.USUAL_URL
        key = os.environ.get("KUME_API_KEY") if key is None else key
        self._connection = connection.Connection(url, key, retry_seconds)

    def __repr__(self) -> str:
        return f"kume.Client({self._connection.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections. Results stay usable."""
        self._connection.close()

    def cluster(
        self,
        data: Any = None,
        algorithm: str = "auto",
        *,
        dataset: str | None = None,
        reading: Mapping[str, Any] | None = None,
        threads: int | None = None,
        **keywords: Any,
    ) -> RemoteResult:
        """As `kume.cluster`. `dataset` may also be a stored dataset's id. `threads` has no effect: the service chooses
        its own, and no answer depends on them. Ctrl-C cancels the job."""
        if (data is None) == (dataset is None):
            raise InvalidInput("give either data, or dataset with an id or a built-in name", "data")
        request = job_request(algorithm, keywords)
        with stored(self._connection, data, keywords.get("kind", "table"), reading) as uploaded:
            job = carry_out(self._connection, "/jobs", request | {"dataset": uploaded or dataset}, str(algorithm))
        return RemoteResult(self._connection, job, index_of(data))

    def compare(
        self,
        data: Any = None,
        algorithms: Sequence[str | Mapping[str, Any]] | None = None,
        *,
        threads: int | None = None,
        reading: Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> Comparison:
        """As `kume.compare`. `datasets` may also hold stored datasets' ids, and `jobs` compares earlier jobs."""
        request = plain(fields | ({} if algorithms is None else {"algorithms": algorithms}))
        if (data is None) != bool(request.get("datasets") or request.get("jobs")):
            raise InvalidInput("give either data, or datasets with ids or built-in names", "data")
        with stored(self._connection, data, request.pop("kind", "table"), reading) as uploaded:
            request |= {"datasets": [uploaded]} if uploaded else {}
            ended = carry_out(self._connection, "/comparisons", request, "comparing")
        if ended["status"] == "cancelled":
            raise ServiceError(f"the comparison {ended['id']} was cancelled")
        index = index_of(data)
        tables: dict[str, StoredTable] = {}

        def result_of(job_id: str) -> RemoteResult:
            return RemoteResult(self._connection, self._connection.json("GET", f"/jobs/{job_id}"), index, tables)

        return Comparison(self._connection.json("GET", f"/comparisons/{ended['id']}/result"), result_of)

    def result(self, job_id: str) -> RemoteResult:
        """An earlier job's result, once it has one. Ctrl-C leaves that job running."""
        job = self._connection.json("GET", f"/jobs/{quote(str(job_id), safe='')}")
        with ProgressBar(job["algorithm"]) as bar:
            job = until_ended(self._connection, "jobs", job, bar)
        return RemoteResult(self._connection, job)

    def upload(
        self, data: Any, *, name: str | None = None, kind: str = "table", reading: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Stores data once for many jobs. Gives the answer of `POST /datasets`, whose `id` is a `dataset`."""
        return upload(self._connection, data, kind, reading, name)

    def reread(self, dataset: str, **options: Any) -> dict[str, Any]:
        """A new dataset from a stored one's file. The keywords are reading options, `name` and `kind`; those given
        before carry over, unless they are now None."""
        route, body = f"/datasets/{quote(str(dataset), safe='')}/reread", io.BytesIO(to_json(plain(options)))
        return dict(self._connection.json("POST", route, body=body, idempotency_key=secrets.token_hex(16)))

    def rows(self, dataset: str) -> Iterator[dict[str, Any]]:
        """A stored table as it was read. Pages are fetched as they are reached."""
        route, cursor = f"/datasets/{quote(str(dataset), safe='')}/rows", ""
        while cursor is not None:
            page = self._connection.json("GET", route, query={"limit": 1000, "cursor": cursor})
            yield from page["items"]
            cursor = page["next_cursor"]

    def download(self, route: str, path: str | os.PathLike[str], **query: Any) -> None:
        """Saves what a route gives, such as `/jobs/ID/result.csv`. A failure leaves the file as it was."""
        with TemporaryFile() as whole:
            self._connection.request("GET", "/" + route.removeprefix("/"), whole, query=query or None)
            whole.seek(0)
            with Path(path).expanduser().open("wb") as file:  # not renamed into place, as it may be /dev/stdout
                shutil.copyfileobj(whole, file)
