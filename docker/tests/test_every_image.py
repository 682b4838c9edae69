"""What holds for the images of all three servers."""

import re

from tests import blog

SCHEMA = "".join(f"{statement};\n" for statement in blog.SCHEMA)
AS_A_WARNING = '[rules.missing-where-index]\nseverity = "warning"\n'


def log_words(container):
    """Without what differs from start to start, and the "-log" in a logging MariaDB's version."""
    text = re.sub(r"(PASSWORD:|server_uid) .*|lsn=.*|[0-9a-f]{64}|-log\b", "", container.logs())
    # Not lines, which the server and the entrypoint write into each other.
    return set(re.findall(r"[A-Za-z_]{2,}", text)), len(
        re.findall("ready (for|to accept) conn", text)
    )


def test_the_variables_alone_lead_to_a_first_finding(start, image):
    container = start()
    with container.connect() as db:
        empty = container.execute("query-audit", "report")
        assert (empty.returncode, "incomplete" in empty.stdout) == (2, True), empty

        for statement in [*blog.SCHEMA, blog.UNINDEXED]:
            db.run(statement)
        if image.postgres:
            db.run("CREATE EXTENSION query_audit")
        assert blog.problems(db) == ["missing-where-index"]
        # Nothing of the entrypoint's own set-up, or of the grant.
        texts = [
            row["statement"] for view in ("statements", "schema_changes") for row in db.view(view)
        ]
        assert not [text for text in texts if re.search("time_zone|mysql\\.|ROLE", text)]

        report = container.execute("query-audit", "report")
        assert (report.returncode, "error[missing-where-index]" in report.stdout) == (1, True)

        # These take query_audit_admin, and on MySQL take it as an active role.
        db.call("save_run")
        db.call("start_run", "next")
        assert (blog.problems(db), blog.problems(db, "saved_findings")) == (
            [],
            ["missing-where-index"],
        )
    # The signal reaches the server, and no wrapper around it.
    assert container.stop() == 0


def test_the_official_images_volume_goes_there_and_back_with_the_same_log(volume, start):
    official = start(options=[volume], base=True)
    with official.connect() as db:
        for statement in blog.SCHEMA:
            db.run(statement)
    official.stop()

    fresh = start()
    fresh.connect().close()
    fresh.stop()
    assert log_words(fresh) == log_words(official)

    ours = start(options=[volume])
    with ours.connect() as db:
        db.run(blog.UNINDEXED)
        db.create_extension()
        assert blog.problems(db) == ["missing-where-index"]
    ours.restart()
    with ours.connect() as db:
        assert blog.problems(db) == ["missing-where-index"]
        db.call("start_run", "next")
    ours.stop()

    with start(options=[volume], base=True).connect() as db:
        assert db.value(blog.CLEAN) == "A1"


def test_a_users_command_account_and_mounts(start, image, mount):
    script = f"{SCHEMA}{blog.UNINDEXED};\n"
    if image.postgres:
        command = ["postgres", "-c", "fsync=off"]
        options = ["--env=PGDATA=/tmp/data"]
        script += "CREATE EXTENSION query_audit;\n"
        setting, value = "SHOW fsync", "off"
    else:
        command = ["mysqld", "--skip-log-bin"] if image.server == "mysql" else ["--skip-log-bin"]
        command.append("--datadir=/tmp/data")
        options = [mount("/etc/mysql/conf.d", {"my.cnf": "[mysqld]\nmax_allowed_packet = 1M\n"})]
        setting, value = "SELECT @@max_allowed_packet", 1 << 20
    options += [
        "--user=4321:4321",
        mount("/docker-entrypoint-initdb.d", {"shop.sql": script}),
        mount("/etc/query_audit.toml", AS_A_WARNING),
    ]
    container = start(*command, options=options)
    with container.connect() as db:
        [finding] = db.view("findings", rule="missing-where-index")
        assert finding["severity"] == "warning"
        assert db.status()["config_source"] == "/etc/query_audit.toml"
        assert db.value(setting) == value
    report = container.execute("query-audit", "report")
    assert (report.returncode, "warning[missing-where-index]" in report.stdout) == (0, True), report


def test_other_commands_run_as_in_the_official_image(start):
    for command in ["--version"], ["echo", "not a server"]:
        ours, official = start(*command), start(*command, base=True)
        assert (ours.wait(), ours.logs()) == (official.wait(), official.logs())


def test_the_command_inside_can_start_a_throwaway_server(start, image):
    container = start("query-audit", "run", "--engine", image.server, "--", "true")
    assert container.wait() == 2
    assert "incomplete" in container.logs()
