"""Names each of the files in STEER_PY_FILES that Python cannot compile. It runs none."""
import json
import os
import sys

failed = False
for name in json.loads(os.environ["STEER_PY_FILES"]):
    try:
        with open(name, "rb") as file:
            compile(file.read(), name, "exec", dont_inherit=True)
    except FileNotFoundError:  # the base does not have a new file
        pass
    except (SyntaxError, ValueError) as error:
        failed = True
        print("%s:%s: %s" % (name, getattr(error, "lineno", 1), getattr(error, "msg", error)))
sys.exit(failed)
