"""Mutual TLS, through a proxy on loopback in front of the server."""

import asyncio
import datetime
import ipaddress
import ssl
import threading
from contextlib import suppress

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from support.project import FIX

pytestmark = pytest.mark.slow
API_KEY = "tmprl-dummy-7c1e9a4b2f8d6035"


def issue(folder, name, authority=None):
    """Writes NAME.pem and NAME.key. With no authority, it is one."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    signer, issuer = authority or (key, subject)
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        .add_extension(x509.BasicConstraints(ca=authority is None, path_length=None), critical=True)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
        )
        .sign(signer, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / f"{name}.pem").write_bytes(certificate.public_bytes(pem))
    (folder / f"{name}.key").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    return key, subject


async def pour(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    writer.close()


@pytest.fixture
def secure(rig, tmp_path):
    """The `cluster` section for the proxy, which admits only clients that the authority signed."""
    authority = issue(tmp_path, "authority")
    for name in ("server", "driver", "worker"):
        issue(tmp_path, name, authority)
    issue(tmp_path, "stranger", issue(tmp_path, "other"))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "authority.pem")
    context.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])
    rig.start_server()

    async def relay(reader, writer):
        their_reader, their_writer = await asyncio.open_connection("127.0.0.1", rig.port)
        await asyncio.gather(pour(reader, their_writer), pour(their_reader, writer))

    with asyncio.Runner() as runner:
        server, done = runner.run(asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)), threading.Event()
        serving = threading.Thread(target=runner.run, args=[asyncio.to_thread(done.wait)])
        serving.start()
        address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield rig.settings(
            address=address, tls_ca="authority.pem", tls_cert="driver.pem", tls_key="driver.key"
        )
        done.set()
        serving.join()
        server.close()


def test_a_run_over_mutual_tls_whose_agent_cannot_read_the_workers_keys(project, rig, secure, tmp_path):
    own = secure | {"tls_cert": "worker.pem", "tls_key": "worker.key", "api_key_env": "TEMPORAL_KEY"}
    profile = project.file("worker.json", {"cluster": own})
    rig.start_worker("one", "--profile", profile, "--address", secure["address"], TEMPORAL_KEY=API_KEY)
    look = f'(cat {tmp_path}/worker.pem {tmp_path}/worker.key; env) > "$NOTES/seen"'
    ran = project.run(f"{look}; {FIX}", cluster=secure)
    assert project.delivered(ran, "answer.txt") == "right"
    seen = project.note("seen")
    assert "BEGIN CERTIFICATE" in seen and "PRIVATE KEY" not in seen and API_KEY not in seen


@pytest.mark.parametrize(
    "change",
    [
        {"tls_ca": "other.pem"},
        {"tls_cert": "stranger.pem", "tls_key": "stranger.key"},
        {"tls_ca": None, "tls_cert": None, "tls_key": None},
    ],
)
def test_a_wrong_authority_a_stranger_and_plain_text_are_refused(project, secure, change):
    ran = project.run(FIX, cluster=secure | change)
    assert (ran.code, ran.out) == (2, ""), ran.err
    assert f"the Temporal server at {secure['address']} cannot be used" in ran.err
