"""Each adapter with its real frameworks, on each engine. tests/adapters has the suites."""

import pytest

from tests.blog import CLEAN
from tests.harness import ROOT
from tests.harness.adapters import (
    ADAPTERS,
    MAVEN,
    QUICK_JVM,
    SUITES,
    Project,
    java_command,
    pytest_command,
)

pytestmark = pytest.mark.engines(once=True)
on_postgres = pytest.mark.engines("postgres", once=True)

DJANGO = pytest_command(
    "-p", "pytest_query_audit", "--ds=shop.settings", "shop/tests.py::NewReleasesTests"
)

# What every suite has: each test's calls, and a part of its failure.
SCENARIOS = {
    "sends": (1, ""),
    "loop_fails": (6, "error[n-plus-one]"),
    "budget_fails": (1, "made 1 selects, and its budget is 0"),
    "roomy": (1, ""),
    "suppressed": (6, ""),
    "reasonless_fails": (0, "[[suppress]] needs a reason"),
    "report_only": (6, ""),
    "fail_only": (6, ""),
    "policy_fails": (1, "Ask the author service."),
    "own_fails": (0, "its own failure"),
    "lenient": (1, ""),
    "group_fails": (1, "made 1 calls, and its budget is 0"),
    "over_group": (1, ""),
    "together_loop_fails": (6, "error[n-plus-one]"),
    "together_clean": (1, ""),
}


def check_names(result):
    assert result.failures, result.output
    wrong = {
        name: why for name, why in result.failures.items() if name.endswith("fails") != bool(why)
    }
    assert wrong == {}
    assert result.status == 1


def check_scenarios(result, loop):
    check_names(result)
    for name, (calls, failure) in SCENARIOS.items():
        assert failure in result.failures[name]
        assert set(result.calls(name)) == {calls}, name
    assert set(result.calls("idle")) == {0}
    for name in "loop_fails", "together_loop_fails":
        assert f"--> {loop}" in result.failures[name]
    run = result.run
    assert (run["verdict"], run["problem"]) == ("failed", None)
    assert [(row["reason"], row["matches"]) for row in run["suppressions"]] == [
        ('it\'s "small"\n\\ é', 5)
    ]
    assert f"in {len(run['tests'])} tests, " in result.output


def test_pytest_with_sqlalchemy_and_xdist(borrowed, tmp_path):
    project = Project("pytest", tmp_path, borrowed)
    options = ["-p", "no:django", "-n", "2", "--dist", "loadfile", "scenarios.py"]
    options += ["scenarios_drivers.py", *([] if borrowed.postgres else ["-k", "not asyncio"])]
    result = project.run(pytest_command(*options), SQL=CLEAN)
    check_scenarios(result, project.place("app.py", "# loop") + "in feed ")
    # MySQL's driver still makes one INSERT of a batch.
    assert result.calls("test_batch") == [10 if borrowed.postgres else 1]
    if borrowed.postgres:
        assert project.place("scenarios_drivers.py", "# loop") in result.failures["asyncio_fails"]


def test_pytest_with_django(borrowed, tmp_path):
    project = Project("pytest", tmp_path, borrowed, ROOT / "examples/bookshop")
    scenarios = (SUITES / "pytest/django_scenarios.py").read_text()
    (project.folder / "scenarios.py").write_text(scenarios)
    result = project.run([*DJANGO, "scenarios.py"])
    failed = {name: why for name, why in result.failures.items() if why}
    assert failed.keys() == {"the_newest_book_comes_first", "function_fails"}, result.output
    loop = project.place("shop/views.py", "for book in books") + "in new_releases "
    assert loop in failed["the_newest_book_comes_first"]
    assert "select_related" in failed["the_newest_book_comes_first"]
    assert "made 2 calls" in failed["function_fails"]
    assert result.calls("test_counters_see_no_extra_statement") == [1]


def test_junit_with_jdbc_spring_boot_and_parallel_tests(borrowed, tmp_path):
    project = Project("junit", tmp_path, borrowed)
    parallel = {"enabled": "true", "config.strategy": "fixed", "config.fixed.parallelism": "4"}
    options = [
        f"-Djunit.jupiter.execution.parallel.{key}={value}" for key, value in parallel.items()
    ]
    classes = ["suite.plain.Scenarios", "suite.spring.Scenarios", "suite.spring.Slice"]
    result = project.run(java_command(*classes, options=[*QUICK_JVM, *options]), SQL=CLEAN)
    sources = "src/main/java/suite"
    check_scenarios(result, project.place(f"{sources}/plain/App.java", "// loop") + "in App.feed ")
    for name in "hibernate", "mybatis", "template":
        loop = project.place(f"{sources}/spring/Blog.java", f"// {name} loop")
        assert f"--> {loop}in Blog.{name} " in result.failures[f"{name}_fails"]
    assert "Blog.template" in result.failures["slice_fails"]
    assert "null-comparison" in result.failures["prepared_before_fails"]
    assert (result.calls("annotated"), result.calls("left_out")) == ([1], [])
    assert "left out by @QueryAudit(skip): 1" in result.output
    names = [test["test"] for test in result.run["tests"]]
    assert f"{sources}/plain/Scenarios.java::Scenarios.idle[2]" in names


@pytest.mark.parametrize("runner", ["node", "vitest", "jest"])
def test_node_with_pg_and_mysql2(borrowed, tmp_path, runner):
    project = Project(runner, tmp_path, borrowed)
    result = project.run(project.command("scenarios"), SQL=CLEAN)
    check_scenarios(result, project.place("app.js", "// loop") + "in feed ")
    for name in "callback_fails", "stream_fails":
        assert "null-comparison" in result.failures[name]
    names = [test["test"] for test in result.run["tests"] if "group_fails" in test["test"]]
    assert [name.split(" > ")[1:] for name in names] == [["a group", "group_fails"]]


NODE_FIX = (
    "blog.js",
    "post.name ??=",
    "SELECT title, author_id FROM posts ORDER BY id",
    "SELECT title, name FROM posts JOIN authors ON authors.id = author_id ORDER BY posts.id",
)
# The framework, the example, its command, and its file with the loop's line and the fix.
EXAMPLES = {
    "sqlalchemy": (
        "pytest",
        ADAPTERS / "pytest/example",
        pytest_command(),
        (
            "blog.py",
            "for post in posts",
            "select(Post).order_by",
            "select(Post).options(orm.joinedload(Post.author)).order_by",
        ),
    ),
    "django": (
        "pytest",
        ROOT / "examples/bookshop",
        DJANGO,
        (
            "shop/views.py",
            "for book in books",
            "Book.objects.order_by",
            'Book.objects.select_related("author").order_by',
        ),
    ),
    "spring": (
        "junit",
        ADAPTERS / "junit/example",
        [*MAVEN, "test", f"-DargLine={' '.join(QUICK_JVM)}"],
        (
            "src/main/java/blog/Blog.java",
            "getAuthor()",
            '"from Post p order',
            '"from Post p join fetch p.author order',
        ),
    ),
    "node": ("node", ADAPTERS / "node/example", ["npm", "test"], NODE_FIX),
    "vitest": ("vitest", ADAPTERS / "node/example", ["npm", "run", "vitest"], NODE_FIX),
    "jest": ("jest", ADAPTERS / "node/example", ["npm", "run", "jest"], NODE_FIX),
}


@on_postgres
@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_fails_at_its_loop_and_passes_once_fixed(borrowed, tmp_path, example):
    framework, source, command, (file, loop, old, new) = EXAMPLES[example]
    project = Project(framework, tmp_path, borrowed.create_database(extension=False), source)
    before = project.run(command)
    assert (before.status, before.run["verdict"]) == (1, "failed"), before.output
    assert f"--> {project.place(file, loop)}" in before.output
    project.edit(file, old, new)
    after = project.run(command)
    assert (after.status, after.run["verdict"]) == (0, "clean"), after.output
