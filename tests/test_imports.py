"""No module imports itself, directly or through others. Imports inside functions and TYPE_CHECKING blocks count."""

import tomllib
from graphlib import TopologicalSorter

import grimp
from django.conf import settings


def test_there_are_no_import_cycles():
    configuration = tomllib.loads((settings.BASE_DIR / "pyproject.toml").read_text(encoding="utf-8"))
    graph = grimp.build_graph(*configuration["tool"]["importlinter"]["root_packages"], cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 500  # A cycle raises CycleError, which lists it.
