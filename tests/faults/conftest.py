import gc
import ipaddress
import ssl
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from mmsp.transport.drivers import AsyncDriver, BlockingDriver
from tests.faults.provider import Provider
from tests.faults.ways import Async, Blocking


@pytest.fixture(params=["blocking", "httpx", "fast"])
def way(request, monkeypatch):
    yield from _way(request.param, monkeypatch)


@pytest.fixture(params=["httpx", "fast"])
def async_way(request, monkeypatch):
    yield from _way(request.param, monkeypatch)


def _way(name, monkeypatch):
    if name == "fast":
        pytest.importorskip("aiohttp")
    monkeypatch.setenv("MMSP_FAST", "1" if name == "fast" else "0")
    way = Blocking() if name == "blocking" else Async()
    gc.disable()  # "at once" does not mean "at the next collection"
    yield way
    gc.enable()
    way.finish()
    gc.collect(0)  # so that a leak's warning fails the test that leaked


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each back-off, which is not waited out."""
    asked = []

    async def sleep(self, seconds):
        asked.append(seconds)

    for driver in (BlockingDriver, AsyncDriver):
        monkeypatch.setattr(driver, "sleep", sleep)
    return asked


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A throw-away certificate for 127.0.0.1 and images.test: its `file`, and a server's `context`."""
    x509 = pytest.importorskip("cryptography.x509")
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=mmsp tests")
    hosts = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("images.test")]
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    signed = builder.add_extension(x509.SubjectAlternativeName(hosts), critical=False).sign(key, hashes.SHA256())
    folder, pem = tmp_path_factory.mktemp("tls"), serialization.Encoding.PEM
    (folder / "cert.pem").write_bytes(signed.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return SimpleNamespace(file=str(folder / "cert.pem"), context=context)


@pytest.fixture
def secure(certificate, monkeypatch):
    """A provider behind TLS, which the client trusts."""
    monkeypatch.setenv("SSL_CERT_FILE", certificate.file)
    with Provider(certificate.context) as running:
        yield running
