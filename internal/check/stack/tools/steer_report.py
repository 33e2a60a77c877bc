"""Writes test results as `go test -json` events, and coverage as LCOV.

This is a pytest plugin too. PYTEST_DONT_REWRITE
"""
import atexit
import json
import os
import sys

_events = None
_open = {}  # the status and output of each test that has started
_root = ""


def start():
    if os.environ.get("STEER_PY_COVER"):
        _measure(*json.loads(os.environ["STEER_PY_COVER"]))
    if os.environ.get("STEER_RESULTS"):
        _watch_unittest()


def _measure(folder, files):
    try:
        import coverage
    except ImportError:
        return
    meter = coverage.Coverage(data_file=None, config_file=False, include=files)
    meter.set_option("run:disable_warnings", ["no-data-collected", "trace-changed"])
    meter.start()

    @atexit.register
    def write():
        meter.stop()
        if not _events and not meter.get_data().measured_files():
            return
        with open(os.path.join(folder, "%d.cover" % os.getpid()), "w", encoding="utf-8") as out:
            for name in files:
                try:
                    _, lines, _, missing, _ = meter.analysis2(name)
                except coverage.CoverageException:  # it does not compile, so none of it ran
                    with open(name, "rb") as source:
                        lines = missing = range(1, len(source.readlines()) + 1)
                missing = set(missing)
                out.write("SF:%s\n" % name)
                out.writelines("DA:%d,%d\n" % (n, n not in missing) for n in lines)


def _begin():
    """Claims the report. A runner that these tests start finds it taken."""
    global _events
    folder = os.environ.pop("STEER_RESULTS", None)
    if folder:
        _events = open(os.path.join(folder, "%d.events" % os.getpid()), "w", buffering=1, encoding="utf-8")
        _emit("start", ("", "", ""))
    return bool(folder)


def _emit(action, test, output=""):
    if _events:
        event = {"Action": action, "Package": test[0], "Test": test[1], "Case": test[2], "Output": output}
        _events.write(json.dumps(event) + "\n")


def _started(test):
    _open[test] = ["run", ""]
    _emit("run", test)


def _note(test, status, output=""):
    if test not in _open:
        _emit(status, test, output)
    elif _open[test][0] != "fail":
        _open[test] = [status, output]


def _ended(test):
    status, output = _open.pop(test, ["run", ""])
    if status != "run":
        _emit(status, test, output)


def _node(nodeid):
    file, _, name = nodeid.partition("::")
    name, bracket, case = name.partition("[")
    return os.path.join(_root, file), name, bracket + case


def pytest_configure(config):
    global _root
    if not _events and _begin():
        _root = str(config.rootdir)
        config.option.maxfail = 0  # an old failure must not hide the tests after it
        os.environ["PYTEST_PLUGINS"] = ",".join(p for p in os.environ.get("PYTEST_PLUGINS", "").split(",") if p != __name__)
        config.pluginmanager.register(_Pytest())


class _Pytest:
    def pytest_collectreport(self, report):
        if report.failed:
            _emit("fail", (_node(report.nodeid)[0], "", ""), report.longreprtext)

    def pytest_runtest_logstart(self, nodeid):
        _started(_node(nodeid))

    def pytest_runtest_logreport(self, report):
        test = _node(report.nodeid)
        if report.failed:
            _note(test, "fail", report.longreprtext)
        elif report.skipped or hasattr(report, "wasxfail"):
            _note(test, "skip")
        elif report.when == "call":
            _note(test, "pass")

    def pytest_runtest_logfinish(self, nodeid):
        _ended(_node(nodeid))

    def pytest_sessionfinish(self):
        _emit("pass", ("", "", ""))


def _case(test):
    kind = type(test)
    if hasattr(test, "test_case"):  # a subtest
        file, name, _ = _case(test.test_case)
        return file, name, "[%s]" % test.id()[len(test.test_case.id()) + 1:].strip("()[]")
    if kind.__name__ == "_ErrorHolder" or kind.__module__ == "unittest.loader":
        module = getattr(test, "_testMethodName", test.id())
        found = [p for p in (os.path.join(d, module.replace(".", os.sep) + ".py") for d in sys.path) if os.path.exists(p)]
        return os.path.abspath(found[0]) if found else module, "", ""
    if kind.__module__ == "doctest":
        return "doctest", test.id(), ""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return os.path.abspath(file) if file else kind.__module__, kind.__name__ + "::" + test._testMethodName, ""


def _watch_unittest():
    import unittest

    def after(method, action):
        original = getattr(unittest.TextTestResult, method)

        def wrapper(self, *args):
            original(self, *args)
            if method == "startTestRun":
                self._steer = _begin()
            elif getattr(self, "_steer", False):
                action(self, *args)

        setattr(unittest.TextTestResult, method, wrapper)

    def failed(result, test, error):
        _note(_case(test), "fail", result._exc_info_to_string(error, test))

    def subtest(result, test, sub, error):
        _emit("fail" if error else "pass", _case(sub), result._exc_info_to_string(error, test) if error else "")
        _note(_case(test), "fail" if error else "pass")

    def skipped(_, test, *reason):
        _note(_case(test), "skip")
        if hasattr(test, "test_case"):
            _note(_case(test.test_case), "pass")

    after("startTestRun", None)
    after("startTest", lambda _, test: _started(_case(test)))
    after("addSuccess", lambda _, test: _note(_case(test), "pass"))
    after("addFailure", failed)
    after("addError", failed)
    after("addSubTest", subtest)
    after("addSkip", skipped)
    after("addExpectedFailure", skipped)
    after("addUnexpectedSuccess", lambda _, test: _note(_case(test), "fail", "it was expected to fail, and passed"))
    after("stopTest", lambda _, test: _ended(_case(test)))
    after("stopTestRun", lambda _: _emit("pass", ("", "", "")))
