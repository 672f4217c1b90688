"""Lists a project's own lit tests, or runs one, in a separate process:

    inner_lit.py SEARCH-PATH list SUITE...
    inner_lit.py SEARCH-PATH run TEST

The lit command cannot be used, because it removes the OMP_GPU_* variables from a test's environment.
"""

import contextlib
import json
import os
import sys

SKIPPED_STATUS = 77


def get_relative_path(path: str) -> str:
    """The working directory's path has no symbolic links, but that of `path`'s directory may."""
    return os.path.relpath(os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)))


def main(search_path: str, action: str, *paths: str) -> int:
    sys.path[:] = json.loads(search_path)
    import lit.discovery
    import lit.LitConfig
    import lit.Test
    import lit.worker

    configuration = lit.LitConfig.LitConfig(
        progname="lit",
        path=[],
        diagnostic_level="error",
        useValgrind=False,
        valgrindLeakCheck=False,
        valgrindArgs=[],
        noExecute=False,
        debug=False,
        isWindows=False,
        order="lexical",
        params={},
    )
    with contextlib.redirect_stdout(sys.stderr):
        tests = lit.discovery.find_tests_for_inputs(configuration, list(paths))
    if action == "list":
        print(json.dumps([get_relative_path(test.getExecPath()) for test in tests]))
        return 0
    (test,) = tests
    test.config.environment.update({name: value for name, value in os.environ.items() if "OMP_GPU_" in name})
    lit.worker.initialize(configuration, {None: contextlib.nullcontext()})
    result = lit.worker.execute(test).result
    print(result.output)
    return SKIPPED_STATUS if result.code == lit.Test.UNSUPPORTED else int(result.code.isFailure)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
