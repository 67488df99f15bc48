"""SciPy's special functions, without the rest of their package.

`import scipy.special` spends a fifth of a second and 25 MB on wrapping these for other array libraries, which is
as long as a whole gate takes. The compiled functions that it wraps load in a tenth of that.
"""

import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec, module_from_spec

if "scipy.special" not in sys.modules and (_package := find_spec("scipy.special")):
    # An empty stand-in, gone again at once, so that a user's own import of the package runs all of it.
    sys.modules["scipy.special"] = module_from_spec(_package)
    with suppress(ImportError):
        import_module("scipy.special._ufuncs")
    del sys.modules["scipy.special"]

from scipy.special._ufuncs import (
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
