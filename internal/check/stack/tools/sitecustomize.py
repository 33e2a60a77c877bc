"""Makes pytest and unittest report to steer, however they are started."""
import importlib.machinery
import importlib.util
import os
import sys


def _run_hidden():
    """Runs the interpreter's own sitecustomize, which this one hides."""
    ours = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", [p for p in sys.path if p not in ours])
    if spec and spec.origin != __file__:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


_run_hidden()
if os.environ.get("STEER_PY_COVER") or os.environ.get("STEER_RESULTS"):
    import steer_report

    steer_report.start()
