"""A bundle holds only what is compiled. The C preprocessor says what that is."""

import re

import pytest

import kinobs
from kinobs_codegen.emit.amalgamation import Amalgamation
from kinobs_codegen.shipped import RUNTIME
from toolchain import succeed

NESTED = """
#if KO_A > 1 /* a comment */
#define KO_C 1
#elif KO_A && !KO_B
#define KO_C 0
#ifdef UNKNOWN
never
#else
one
#if KO_B
two
#endif
#endif
#else
#define KO_C 2
#endif
#if (KO_C == 0) || (KO_B <= 0)
three
#else
#if KO_A
four
#else
five
#endif
#endif
"""


@pytest.mark.parametrize("b", [0, 1])
@pytest.mark.parametrize("a", [0, 1, 2])
def test_it_takes_the_branches_that_the_preprocessor_takes(a, b):
    def preprocessed(text):
        return succeed("gcc", "-E", "-P", f"-DKO_A={a}", f"-DKO_B={b}", "-", input=text + "KO_C\n").split()

    expanded = Amalgamation({"KO_A": a, "KO_B": b}, {}).expand(NESTED)
    assert "#if " not in expanded and preprocessed(expanded) == preprocessed(NESTED)


@pytest.mark.parametrize("choices", [{}, {"filter": "ukf"}, {"covariance_step": 0.015}], ids=str)
def test_a_bundle_has_few_files_and_nothing_of_another_filter(choices):
    files = {
        name: text
        for name, text in kinobs.generate("five_bar", kinobs.Options(**choices)).files.items()
        if name.endswith((".c", ".h"))
    }
    assert len(files) == 8
    assert not re.search(r"(?m)^#(if|elif|else)\b", files["five_bar.c"])
    assert ("ko_cholesky" in files["five_bar.c"]) == ("filter" in choices)
    assert ("ko_do_task" in files["five_bar.c"]) == ("covariance_step" in choices)


def test_only_the_port_header_depends_on_a_compiler():
    special = re.compile(r"pragma|__attribute__|__asm__|__builtin|__declspec|__GNUC__|__clang__", re.IGNORECASE)
    assert [path.name for path in RUNTIME.rglob("*.h") if special.search(path.read_text())] == ["ko_port.h"]
