"""Measures what query_audit costs on the servers that QUERY_AUDIT_TEST_SERVERS names."""

import argparse

from tests.harness import Server, installations

from . import adapters, comparing, overhead, pages, reading

BENCHMARKS = {
    "adapters": adapters.measure,
    "overhead": overhead.measure,
    "reading": reading.measure,
}
SERVERLESS = {"comparing": comparing.measure, "pages": pages.measure}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "--only", choices=[*BENCHMARKS, *SERVERLESS], help="run just this benchmark"
    )
    only = parser.parse_args().only
    for name in [name for name in SERVERLESS if only in (None, name)]:
        print(f"\n## {name}\n\n{SERVERLESS[name]()}", flush=True)
    for installation in installations():
        for name in [name for name in BENCHMARKS if only in (None, name)]:
            print(f"\n## {name}: {installation}\n", flush=True)
            with Server(installation) as server:
                print(BENCHMARKS[name](server), flush=True)


main()
