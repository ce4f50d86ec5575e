"""Any password works, and none is printed."""

from urllib.parse import quote

import pytest
import redis
from kombu.utils.url import parse_url
from pydantic import ValidationError
from sqlalchemy import make_url

from kume.store.settings import StoreSettings
from kume.workers.settings import WorkerSettings
from tests.support.servers import eventually

PASSWORD = "hush@hush$hush/hush%hush#hush:hush?hush"


@pytest.mark.parametrize("password", [PASSWORD, "a@b", "@", "1/2", "[a]", "a b\\", "şifre", "100%"])
def test_a_password_is_read_whole_whether_escaped_or_not(password):
    for written in (password, quote(password, safe="")):
        url = make_url(StoreSettings(database_url=f"postgresql://kume:{written}@db:5/x?sslmode=require").database_url)
        assert (url.password, url.host, url.port, url.query) == (password, "db", 5, {"sslmode": "require"})
        parts = parse_url(WorkerSettings(broker_url=f"redis://:{written}@[::1]:6/0").broker_url)
        assert (parts["password"], parts["hostname"], parts["port"]) == (password, "::1", 6)


@pytest.mark.parametrize(
    "url", ["sqlite:////a:b@c.db", "postgresql:///x?host=/run/a:b@c", "postgresql://me@[::1]:5/x", "redis://r:6/0"]
)
def test_a_url_without_a_password_is_left_alone(url):
    assert StoreSettings(database_url=url).database_url == url


@pytest.mark.parametrize(
    "url", ["kume:hush@db/x", "password=hush", "redis://kume:hush/0", "redis://db:5/x?password=hush@hush"]
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    for kind, name in ((StoreSettings, "database_url"), (WorkerSettings, "broker_url")):
        with pytest.raises(ValidationError, match="write") as raised:
            kind(**{name: url})
        assert "hush" not in str(raised.value)


@pytest.mark.parametrize("stack", ["servers"], indirect=True)
def test_real_servers_take_the_password_and_a_refusal_does_not_print_it(idle):
    database_url = idle.env["KUME_DATABASE_URL"]
    idle.postgres.require_password(PASSWORD)
    idle.configure(database_url=f"{database_url}?password=hush")
    refusal = idle.command("migrate")
    assert refusal.returncode == 1 and "authentication failed" in refusal.stderr and "hush" not in refusal.stderr

    idle.configure(
        database_url=database_url.replace("kume@", f"kume:{PASSWORD}@"),
        broker_url=idle.redis.url.replace("//", f"//:{PASSWORD}@"),
    )
    with redis.Redis.from_url(idle.redis.url) as client:
        client.ping()  # a connection made before there is a password stays open
        client.config_set("requirepass", "another")
        idle.start()
        idle.submit(algorithm="kmeans", params={"k": 3}, dataset="iris")
        eventually(lambda: "Cannot connect to redis" in idle.log())
        client.config_set("requirepass", PASSWORD)
        eventually(lambda: any(each["cmd"] == "psubscribe" for each in client.client_list()))
    assert "hush" not in idle.log()
