import subprocess

import pytest
import redis

from kume.workers.broker import Broker
from kume.workers.settings import WorkerSettings
from tests.support.servers import eventually, free_port


@pytest.mark.parametrize("stack", ["servers"], indirect=True)
def test_a_brokers_certificate_and_host_name_are_checked(stack, tmp_path):
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=kume -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*making.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    serving = f"redis-server --bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    command = [*serving.split(), "--tls-cert-file", certificate, "--tls-key-file", key]

    def complaint(host, query=""):
        broker = Broker(WorkerSettings(broker_url=f"rediss://{host}:{port}/0{query}"))
        with broker.app.connection_for_write() as connection:
            try:
                connection.default_channel.client.ping()
            except Exception as error:
                return str(error)
        return None

    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        try:
            with redis.Redis("127.0.0.1", port, ssl=True, ssl_ca_certs=str(certificate)) as client:
                eventually(client.ping, 10, ignoring=redis.ConnectionError)
            assert "certificate verify failed" in complaint("127.0.0.1")
            assert "mismatch" in complaint("localhost", f"?ssl_ca_certs={certificate}")
            assert complaint("127.0.0.1", f"?ssl_ca_certs={certificate}") is None
            assert complaint("localhost", "?ssl_cert_reqs=none") is None
        finally:
            server.kill()
