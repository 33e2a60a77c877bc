"""Lists the gaps in a Python project: CHECK PROJECT [SRC] [TESTS].

CHECK is usage, contract or coverage. It reads the code and runs none of it.
"""
import ast
import json
import os
import sys

FOREIGN = {"node_modules", "venv", "build", "dist", "__pycache__", "site-packages"}


def modules(top):
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(f for f in folders if f not in FOREIGN and not f.startswith("."))
        for name in sorted(files):
            if name.endswith(".py"):
                yield os.path.normpath(os.path.join(folder, name))


def below(path, folder):
    return folder == "." or path.startswith(folder + os.sep)


def is_test(path, tests):
    if tests != ".":
        return below(path, tests)
    *folders, name = path.split(os.sep)
    return name.startswith("test_") or name.endswith("_test.py") or name == "conftest.py" or bool({"test", "tests"} & set(folders))


def mentions(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Attribute):
            yield node.attr
        elif isinstance(node, ast.alias):
            yield node.name
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def functions(scope):
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            yield from functions(node)
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and not node.name.endswith("__"):
            yield node


def gap(check, node, used, tested):
    if check == "usage":
        # A decorator may register the function, which is a use.
        return "nothing refers to it" if node.name not in used and not node.decorator_list else ""
    if node.name.startswith("_"):
        return ""
    if check == "coverage":
        return "no test names it" if node.name not in tested else ""
    lacks = [what for what, has in (("docstring", ast.get_docstring(node)), ("return type", node.returns)) if not has]
    return "it has no " + " and no ".join(lacks) if lacks else ""


def main(check, project, src=".", tests="."):
    os.chdir(project)
    src, tests = os.path.normpath(src), os.path.normpath(tests)
    used, tested, found, unparsed, files = set(), set(), [], [], 0
    for path in modules("."):
        try:
            with open(path, "rb") as source:
                tree = ast.parse(source.read(), path)
        except (OSError, SyntaxError, ValueError) as error:
            unparsed.append(f"{path}: {error}")
            continue
        names = set(mentions(tree))
        used |= names
        if is_test(path, tests):
            tested |= names
        elif below(path, src):
            files += 1
            found += [(path, node) for node in functions(tree)]
    if not files:
        sys.exit("found no Python source to audit" + "".join("\n" + line for line in unparsed))
    gaps = [{"file": path, "line": node.lineno, "name": node.name, "why": gap(check, node, used, tested)} for path, node in found]
    gaps = [g for g in gaps if g["why"]]
    print(json.dumps({"check": check, "files": files, "count": len(gaps), "gaps": gaps, "unparsed": unparsed}, indent=2))


main(*sys.argv[1:])
