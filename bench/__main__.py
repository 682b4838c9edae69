"""Measures what query_audit costs on the servers that QUERY_AUDIT_TEST_SERVERS names."""

import argparse

from tests.harness import Server, installations

from . import adapters, comparing, overhead, pages, reading, scaling, starting, throughput

ON_EVERY_SERVER = {
    "overhead": overhead.measure,
    "throughput": throughput.measure,
    "suite": throughput.measure_suite,
    "starting": starting.measure,
    "scaling": scaling.measure,
    "adapters": adapters.measure,
}
# It is long, and the code that it measures is the same on every server.
ON_THE_FIRST_SERVER = {"reading": reading.measure}
SERVERLESS = {"comparing": comparing.measure, "pages": pages.measure}


def main() -> None:
    names = [*ON_EVERY_SERVER, *ON_THE_FIRST_SERVER, *SERVERLESS]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--only", choices=names, nargs="+", default=names, help="run just these")
    for name in parser.parse_args().only:
        if name in SERVERLESS:
            print(f"\n## {name}\n\n{SERVERLESS[name]()}", flush=True)
            continue
        for installation in installations()[: 1 if name in ON_THE_FIRST_SERVER else None]:
            print(f"\n## {name}: {installation}\n", flush=True)
            with Server(installation) as server:
                print((ON_EVERY_SERVER | ON_THE_FIRST_SERVER)[name](server), flush=True)


main()
