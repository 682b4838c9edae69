"""The recipes for Rails and Go, run as docs/adapters.md prints them."""

import subprocess

import pytest

from tests import manual
from tests.blog import CLEAN, NULL_COMPARISON
from tests.harness.server import COMMAND

pytestmark = pytest.mark.engines("postgres", once=True)

RAILS_TEST = f"""
require "active_record"
require "active_support/test_case"
require "minitest/autorun"
ActiveRecord::Base.establish_connection(ENV.fetch("DATABASE_URL"))
require_relative "recipe"

class Author < ActiveRecord::Base; end
class Post < ActiveRecord::Base
  belongs_to :author
end

class BlogTest < ActiveSupport::TestCase
  setup {{ Post.connection.execute("{NULL_COMPARISON}") }}
  test("loop") {{ Post.order(:id).limit(10).each(&:author) }}
  test("clean") {{ Post.order(:id).limit(10).includes(:author).each(&:author) }}
end
"""

GO_TEST = f"""package blog

import (
	"database/sql"
	"os"
	"testing"
)

func send(t *testing.T, query string) {{
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	if err == nil {{
		_, err = db.Exec(query)
	}}
	if err != nil {{
		t.Fatal(err)
	}}
}}

func TestFaulty(t *testing.T) {{
	Audit(t)
	send(t, "{NULL_COMPARISON}")
}}

func TestClean(t *testing.T) {{
	send(t, "{NULL_COMPARISON}")
	Audit(t)
	send(t, "{CLEAN}")
}}
"""


def recipe(language):
    [block] = manual.blocks(language)
    return block.text


def audited(db, folder, *command):
    whole = [COMMAND, "run", "--url", db.url, "--", *command]
    done = subprocess.run(whole, cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stdout, {test["test"]: test["verdict"] for test in db.view("tests")}


def test_rails(borrowed, tmp_path):
    (tmp_path / "recipe.rb").write_text(recipe("ruby"))
    (tmp_path / "blog_test.rb").write_text(RAILS_TEST)
    output, verdicts = audited(borrowed, tmp_path, "ruby", "blog_test.rb")
    assert verdicts == {"BlogTest#test_loop": "failed", "BlogTest#test_clean": "clean"}, output
    assert "1 failures, 0 errors" in output
    assert "error[n-plus-one]" in output


def test_go(borrowed, tmp_path):
    (tmp_path / "audit_test.go").write_text(recipe("go"))
    (tmp_path / "blog_test.go").write_text(GO_TEST)
    (tmp_path / "go.mod").write_text("module blog\ngo 1.19\nrequire github.com/jackc/pgx/v5 v5.5.5")
    output, verdicts = audited(borrowed, tmp_path, "go", "test", "-mod=mod", "-v")
    assert verdicts == {"TestFaulty": "failed", "TestClean": "clean"}, output
    for part in "--- FAIL: TestFaulty", "error[null-comparison]", "--- PASS: TestClean":
        assert part in output
