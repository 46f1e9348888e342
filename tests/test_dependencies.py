"""Whatever the package imports, it declares."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = {"server": "serve", "cluster": "dask", "search/tensor": "gpu", "encode": "embed"}


def normal(name):
    return re.sub("[-_.]+", "-", name).lower()


def declared(requirements):
    """The distributions that these name. Dask's extras are distributions too."""
    names = (re.split("[<>=!~; ]", each)[0] for each in requirements)
    return {normal(part) for name in names for part in re.findall(r"[\w.-]+", name)}


def imports(node):
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


@pytest.fixture(scope="module")
def third_party():
    """Each file of the package, with each name that it takes from another distribution."""
    package, own = ROOT / "src/nearkin", {"nearkin", *sys.stdlib_module_names}
    return [
        (path.relative_to(package).as_posix(), name)
        for path in package.rglob("*.py")
        for name in imports(ast.parse(path.read_bytes()))
        if name.split(".")[0] not in own
    ]


def test_every_import_is_declared(third_party):
    providers = packages_distributions()

    def is_declared(file, module):
        extras = [extra for folder, extra in EXTRAS.items() if file.startswith(folder)]
        optional = [each for extra in extras for each in PROJECT["optional-dependencies"][extra]]
        names = {normal(name) for name in providers.get(module, [module])}
        return names & declared(PROJECT["dependencies"] + optional)

    assert not [each for each in third_party if not is_declared(each[0], each[1].split(".")[0])]


def test_no_private_name_is_imported(third_party):
    documented = {"sklearn.utils._safe_indexing"}
    assert {name for _, name in third_party if "._" in name} <= documented
