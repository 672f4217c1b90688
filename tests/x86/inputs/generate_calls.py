"""Prints a C program that calls each x86 intrinsic up to AVX2 with seeded operands, and prints a hash of its results.

Usage: generate_calls.py CLANG_INCLUDE_DIRECTORY SEED
The functions come from Clang's headers. Macros have no prototypes there, so MACROS lists them.
"""

import pathlib
import random
import re
import sys
from collections.abc import Iterator

HEADERS = """mmintrin xmmintrin emmintrin pmmintrin tmmintrin smmintrin avxintrin avx2intrin fmaintrin f16cintrin bmiintrin
bmi2intrin popcntintrin lzcntintrin crc32intrin adcintrin adxintrin __wmmintrin_aes""".split()
# Undefined or approximate results, and processor state. dispatch.test covers those that have a specification.
EXCLUDED = r"undefined|_mm256_cast\w\w(128_si|128_p.)256|_mm256_cast..128_|rcp|rsqrt|monitor|mwait|csr|clflush|fence|pause"
# The sign and payload of a NaN that these compute may differ between processors.
COMPUTES_NAN = r"_(h?add|h?sub|addsub|mul|div|sqrt|dp|round|fn?m(add|sub)\w*|cvt[ps][sdh])_[ps][sd]$|_cvtsh_ss"
STRING_RESULTS = {"m": "__m128i"} | dict.fromkeys("iacosz", "int")
# Names, the result's type, the operands' types, and the number of values of the immediate, which is the last operand.
MACROS = [
    ("_mm_cmp_ps _mm_cmp_ss", "__m128", "__m128 __m128", 32),
    ("_mm_cmp_pd _mm_cmp_sd", "__m128d", "__m128d __m128d", 32),
    ("_mm256_cmp_ps", "__m256", "__m256 __m256", 32),
    ("_mm256_cmp_pd", "__m256d", "__m256d __m256d", 32),
    ("_mm_round_ps", "__m128", "__m128", 16),
    ("_mm_round_pd", "__m128d", "__m128d", 16),
    ("_mm_round_ss", "__m128", "__m128 __m128", 16),
    ("_mm_round_sd", "__m128d", "__m128d __m128d", 16),
    ("_mm256_round_ps", "__m256", "__m256", 16),
    ("_mm256_round_pd", "__m256d", "__m256d", 16),
    ("_mm_cvtps_ph", "__m128i", "__m128", 8),
    ("_mm256_cvtps_ph", "__m128i", "__m256", 8),
    ("_mm_dp_ps _mm_insert_ps _mm_shuffle_ps", "__m128", "__m128 __m128", 256),
    ("_mm_dp_pd", "__m128d", "__m128d __m128d", 256),
    ("_mm256_dp_ps _mm256_blend_ps _mm256_permute2f128_ps", "__m256", "__m256 __m256", 256),
    ("_mm_mpsadbw_epu8 _mm_clmulepi64_si128 _mm_alignr_epi8 _mm_blend_epi16", "__m128i", "__m128i __m128i", 32),
    ("_mm256_mpsadbw_epu8 _mm256_alignr_epi8 _mm256_permute2x128_si256", "__m256i", "__m256i __m256i", 64),
    ("_mm_aeskeygenassist_si128 _mm_shuffle_epi32 _mm_shufflehi_epi16", "__m128i", "__m128i", 256),
    ("_mm_slli_si128 _mm_srli_si128", "__m128i", "__m128i", 20),
    ("_mm256_permute4x64_epi64 _mm256_shufflelo_epi16", "__m256i", "__m256i", 256),
    ("_mm_extract_epi8", "int", "__m128i", 16),
    ("_mm_insert_epi8", "__m128i", "__m128i int", 16),
    *((f"_mm_cmpistr{suffix}", result, "STRING STRING", 128) for suffix, result in STRING_RESULTS.items()),
    *((f"_mm_cmpestr{suffix}", result, "STRING LENGTH STRING LENGTH", 128) for suffix, result in STRING_RESULTS.items()),
]


def list_function_calls(directory: pathlib.Path) -> Iterator[tuple[str, str, list[str]]]:
    """Yields the name, the result's type and the operands of each inline function."""
    for header in HEADERS:
        source = re.sub(r"//.*|/\*[\s\S]*?\*/", "", (directory / f"{header}.h").read_text())
        for specifiers, name, parameters in re.findall(r"^static\s([^;{(]*?)\b(_\w+)\s*\(([^()]*)\)\s*\{", source, re.M):
            result = re.sub(r"__inline\w*|__\w*ATTRS\w*", "", specifiers).strip()
            types = [re.sub(r"\w+\s*$", "", parameter).strip() for parameter in parameters.split(",")]
            if not re.search(EXCLUDED, name):
                yield name, result, [f"OPERAND({type_name})" if "*" not in type_name else "POINTER" for type_name in types if type_name]


def list_macro_calls(generator: random.Random) -> Iterator[tuple[str, str, list[str]]]:
    for names, result, types, immediate_count in MACROS:
        operands = [name if name.isupper() else f"OPERAND({name})" for name in types.split()]
        for name in names.split():
            sample_count = {"_mm_cmp_ps": 16, "_mm_round_ps": 16, "_mm_cvtps_ph": 8, "_mm_cmpistrm": 16}.get(name, 3)
            for immediate in generator.sample(range(immediate_count), sample_count):
                yield name, result, [*operands, str(immediate)]
    for prefix, width in ("_mm", 128), ("_mm256", 256):
        for index_bits in 32, 64:
            for suffix, element_bits, kind in ("epi32", 32, "i"), ("epi64", 64, "i"), ("ps", 32, ""), ("pd", 64, "d"):
                element_count = width // max(index_bits, element_bits)
                result = f"__m{max(128, element_count * element_bits)}{kind}"
                indices = f"INDICES{index_bits}(__m{max(128, element_count * index_bits)}i)"
                operands = [f"OPERAND({result})", "POINTER", indices, f"OPERAND({result})", generator.choice("1248")]
                yield f"{prefix}_mask_i{index_bits}gather_{suffix}", result, operands


def main() -> None:
    calls = [*list_function_calls(pathlib.Path(sys.argv[1])), *list_macro_calls(random.Random(sys.argv[2]))]
    print('#include "calls.h"')
    for index, (name, result, operands) in enumerate(calls):
        arguments = ", ".join(re.sub(r"^([A-Z]\w+)\(?([^)]*)\)?$", rf"\1({i}, \2)", text) for i, text in enumerate(operands))
        call = f"{name}({arguments})"
        print(f"static void call_{index}(void) {{ {call if result == 'void' else f'RESULT({result}) = {call}'}; }}")
    print("const struct test tests[] = {")
    for index, (name, _, operands) in enumerate(calls):
        nan_size = 0 if not re.search(COMPUTES_NAN, name) else 8 if name.endswith("d") else 4
        print(f'  {{"{name} {operands[-1] if operands and operands[-1].isdigit() else ""}", call_{index}, {nan_size}}},')
    print(f"  {{0}}}};\nuint64_t random_state = {sys.argv[2]};")


main()
