"""SciPy's special functions, without the rest of their package.

`import scipy.special` spends a fifth of a second and 25 MB on wrapping these for other array libraries, which is
as long as a whole gate takes. The compiled functions that it wraps load in a tenth of that.
"""

import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from types import ModuleType


class _Unfinished(SourceFileLoader):
    """A package whose `__init__` has not run. Whoever imports it runs that in the module that holds its submodules."""

    def __init__(self, spec: ModuleSpec) -> None:
        super().__init__(spec.name, spec.origin or "")
        self.package = module_from_spec(spec)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return spec_from_file_location(name, self.path, loader=self) if name == self.name else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return self.package


def _load_compiled_functions() -> None:
    # They link to LAPACK through scipy.linalg, whose `__init__` is as slow.
    specs = [find_spec(name) for name in ("scipy.special", "scipy.linalg") if name not in sys.modules]
    packages = [_Unfinished(spec) for spec in specs if spec]
    sys.modules.update({each.name: each.package for each in packages})
    with suppress(ImportError):
        import_module("scipy.special._ufuncs")
    for each in packages:
        del sys.modules[each.name]
    sys.meta_path[:0] = packages


_load_compiled_functions()

from scipy.special._ufuncs import (  # noqa: E402
    betainc,
    betaincinv,
    betaln,
    erfc,
    gammaincc,
    gammaln,
    ndtr,
    ndtri,
    psi,
    stdtrit,
    xlogy,
)

__all__ = [
    "betainc",
    "betaincinv",
    "betaln",
    "erfc",
    "gammaincc",
    "gammaln",
    "ndtr",
    "ndtri",
    "psi",
    "stdtrit",
    "xlogy",
]
