"""Measures what query_audit costs on the servers that QUERY_AUDIT_TEST_SERVERS names."""

import argparse

from tests.harness import Server, installations

from . import overhead, reading

BENCHMARKS = {"overhead": overhead.measure, "reading": reading.measure}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--only", choices=BENCHMARKS, help="run just this benchmark")
    only = parser.parse_args().only
    for installation in installations():
        for name in [only] if only else BENCHMARKS:
            print(f"\n## {name}: {installation}\n", flush=True)
            with Server(installation) as server:
                print(BENCHMARKS[name](server), flush=True)


main()
