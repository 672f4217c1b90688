"""The source files that a suite may contain, and the compiler for C++."""

import re

CXX_SUFFIXES = (".cc", ".cpp", ".cxx")
SOURCE_SUFFIXES = (".c", *CXX_SUFFIXES)


def get_cxx_compiler(c_compiler: str) -> str:
    """The C++ driver beside `c_compiler`. direct-cc has none, and compiles C++ that needs no library."""
    return re.sub(r"(?<=omp-gpu-)cc$", "c++", re.sub(r"clang(?=(-\d+)?$)", "clang++", c_compiler))
