"""Users' names and text, made safe for C and C++."""

import re
import unicodedata
from collections.abc import Iterable

from kinobs_codegen.errors import KinobsError

# Keywords of either language, and names that their headers or compilers commonly define as macros.
_RESERVED = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class compl
    concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default delete
    do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable
    namespace new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast
    requires restrict return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile
    wchar_t while xor xor_eq assert complex errno imaginary noreturn offsetof stderr stdin stdout math_errhandling
    linux unix i386 near far small interface I NAN INFINITY NULL EOF BUFSIZ EDOM ERANGE EILSEQ EIO L_tmpnam P_tmpdir
    PI TRUE FALSE DEBUG NDEBUG ERROR IN OUT ON OFF HIGH LOW INPUT OUTPUT DOMAIN OVERFLOW UNDERFLOW HUGE MAXFLOAT WIN32
    BIG_ENDIAN LITTLE_ENDIAN BYTE_ORDER sun mips sparc vector pascal cdecl
    """.split()  # noqa: SIM905
)
_MACRO_FAMILIES = re.compile(
    r"(KO|FLT|DBL|LDBL|DECIMAL|FP|HUGE|MATH|M|SEEK|EXIT|FILENAME|FOPEN)_[A-Z0-9_]+|[A-Z0-9_]+_(MAX|MIN)"
)
# The runtime's files and symbols start with ko_. A model's header must not hide a standard one, its library must not
# be a word of CMake's or a device of Windows, and its macro NAME_OK must not be E_OK, R_OK or HAL_OK.
_TAKEN_PREFIXES = re.compile(
    r"""ko(_.*)?|\d.*|.?|main|hal|os|gcc
    |alloca|assert|complex|ctype|endian|errno|features|fenv|float|inttypes|limits|locale|math|setjmp|signal|std\w+
    |strings?|time|unistd|wchar|fmi2\w*
    |all|clean|debug|general|help|install|interface|optimized|package|private|public|test
    |aux|con|nul|prn|(com|lpt)\d""",
    re.IGNORECASE | re.VERBOSE,
)


def field_name(name: str) -> str:
    return f"{name}_" if name in _RESERVED or _MACRO_FAMILIES.fullmatch(name) else name


def prefix(model_name: str) -> str:
    """A C identifier from any name, such as that of the file `Four-bar (2).toml`."""
    plain = unicodedata.normalize("NFKD", model_name).encode("ascii", "ignore").decode()
    words = "_".join(re.findall(r"[A-Za-z0-9]+", plain))[:40]
    return f"model_{words}".rstrip("_") if _TAKEN_PREFIXES.fullmatch(words) else words


def comment_text(text: str) -> str:
    """One line of ASCII that cannot end a comment, continue a line or form a trigraph."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    plain = " ".join(re.sub(r"[^ -~]|\\", " ", plain).split())
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=[*/])|(?<=\?)(?=\?)", " ", plain)


def require_distinct(fields: Iterable[str], what: str) -> None:
    seen = set()
    for name in fields:
        if name in seen:
            raise KinobsError(f"two {what} would both be called '{name}'; rename one")
        seen.add(name)


def require_no_macros(fields: Iterable[str], header: str) -> None:
    for name in sorted(set(fields).intersection(re.findall(r"^#define (\w+)", header, re.MULTILINE))):
        raise KinobsError(f"'{name}' is also a macro of the generated header; rename it, or the model")
