"""The command connects over TLS, and checks as much as the URL asks for."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.advisor import workload

PEM = serialization.Encoding.PEM


def certificate(name, issuer=None):
    """An authority's key and certificate or, with `issuer`, a server's."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    made = x509.CertificateBuilder(
        issuer[1].subject if issuer else subject,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        now - timedelta(days=1),
        now + timedelta(days=1),
    )
    named = x509.SubjectAlternativeName([x509.DNSName(name)])
    made = made.add_extension(named if issuer else x509.BasicConstraints(True, None), False)
    return key, made.sign(issuer[0] if issuer else key, hashes.SHA256())


@pytest.mark.engines("postgres", "mariadb", once=True)
def test_each_mode_checks_what_it_promises(shell, private_server):
    def connects(query, host="127.0.0.1"):
        url = f"{private_server.url.replace('127.0.0.1', host)}?{query}"
        done = shell.run("advise", "--url", url, workload(shell, nothing="DELETE FROM t"))
        assert done.returncode == 0 or "cannot connect" in done.stderr, done.stderr
        return done.returncode == 0

    private_server.restart("--ssl=off")  # From 11.4 on, MariaDB makes itself a certificate.
    assert connects("sslmode=prefer")
    assert not connects("sslmode=require")

    authority = certificate("ours")
    key, own = certificate("localhost", authority)
    (shell.home / "ours.pem").write_bytes(authority[1].public_bytes(PEM))
    (shell.home / "other.pem").write_bytes(certificate("other")[1].public_bytes(PEM))
    pem = private_server.data / "server.pem"
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    pem.write_bytes(key.private_bytes(PEM, *plain) + own.public_bytes(PEM))
    pem.chmod(0o600)
    shutil.chown(pem, private_server.data.stat().st_uid)
    if private_server.engine == "postgres":
        rules = private_server.data / "pg_hba.conf"
        rules.write_text(rules.read_text().replace("\nhost ", "\nhostssl "))
        private_server.restart("--ssl=on", f"--ssl_cert_file={pem}", f"--ssl_key_file={pem}")
    else:
        private_server.restart(
            f"--ssl-cert={pem}", f"--ssl-key={pem}", "--require-secure-transport"
        )

    assert not connects("sslmode=disable")
    assert connects("sslmode=prefer")
    assert connects("ssl-mode=REQUIRED")
    assert not connects("sslmode=verify-ca")
    assert not connects("sslmode=require&sslrootcert=other.pem")
    assert connects("sslmode=verify-ca&sslrootcert=ours.pem")
    assert not connects("sslmode=verify-full&sslrootcert=ours.pem")
    assert connects("ssl-mode=VERIFY_IDENTITY&ssl-ca=ours.pem", host="localhost")
