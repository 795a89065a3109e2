"""The tests in C, with the argument types of native/nist/nist.h."""

import ctypes
import functools
from ctypes import c_char_p, c_double, c_int, c_size_t, c_void_p

from aeslab.native import load_library

_SIGNATURES = {
    "nist_run_tests": (c_int, [c_char_p, c_void_p, c_void_p, c_size_t, c_void_p]),
    "nist_expand": (None, [c_char_p, c_size_t, c_void_p]),
    "nist_count_low_bins": (c_size_t, [c_void_p, c_size_t, c_double, c_double, c_void_p, c_void_p]),
    "nist_bin_modulus": (c_double, [c_char_p, c_size_t, c_size_t]),
}


@functools.cache
def library() -> ctypes.CDLL:
    loaded = load_library("libnist.so")
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded
