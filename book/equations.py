"""Equations as the lessons write them, in plain Unicode, turned into LaTeX and drawn as SVG."""

import html
import re
import unicodedata
from functools import cache
from itertools import pairwise

_RAISED = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿᵀ", "0123456789+-nT", strict=True))
_LOWERED = dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789", strict=True))
_SIGNS = {
    "Σ": r"\sum ", "Π": r"\prod ", "·": r"\cdot ", "×": r"\times ", "−": "-", "′": "'", "…": r"\ldots ",
    "∂": r"\partial ", "%": r"\%", "{": r"\{", "}": r"\}", "‖": r"\|", "*": r"\ast ", "+=": r"\text{ += }",
}  # fmt: skip
_TOKEN = re.compile(
    r'"[^"]*"|\+=|.[\u0302\u0304]|[A-Za-z]{3,}(?:_[a-z]{3,})*|[A-Za-z]+(?![\u0302\u0304])|'
    r"[\d.]*\d|[⁰¹²³⁴-⁹⁺⁻ⁿᵀ]+|[₀-₉]+|[_^](?:[^\W_⁰¹²³⁴-⁹ⁿᵀ]+)?| / | +|."
)
_ACCENTS = {"\N{COMBINING CIRCUMFLEX ACCENT}": r"\hat", "\N{COMBINING MACRON}": r"\bar"}
_CLOSERS = {"(": ")", "[": "]"}
_RELATIONS = {"=", "+", "-", "<", ">", "≤", "≥", "≈", "≠", "←", "→", "±", "∈", r"\cdot ", r"\times ", ","}


def latex(equation: str) -> str:
    return _sequence(_TOKEN.findall(equation)[::-1], closer="")


def _sequence(tokens: list[str], closer: str) -> str:
    """Takes `tokens` from the end of the list, up to the closing bracket. A term is a run with no space in it."""
    terms: list[list[str]] = [[]]
    while tokens and (token := tokens.pop()) != closer:
        if token == " / ":
            terms += [["/"], []]
        elif token.isspace():
            terms.append([])
        elif token in ("√", "^", "_") and tokens:
            terms[-1].append(token.replace("√", r"\sqrt") + "{" + _bare([_atom(tokens.pop(), tokens)]) + "}")
        else:
            terms[-1].append(_atom(token, tokens))
    while ["/"] in terms:
        at = terms.index(["/"])
        terms[at - 1 : at + 2] = [[rf"\frac{{{_bare(terms[at - 1])}}}{{{_bare(terms[at + 1])}}}"]]
    written = ["".join(term) for term in terms if term]
    gaps = [" " if {a[-1], a, b[0], b} & _RELATIONS else r"\," for a, b in pairwise(written)]
    return "".join(term + gap for term, gap in zip(written, [*gaps, ""], strict=False))


def _atom(token: str, tokens: list[str]) -> str:
    if token in _CLOSERS:
        inside = _sequence(tokens, _CLOSERS[token])
        left, right = (r"\left", r"\right") if r"\frac" in inside else ("", "")
        if re.search(r"\\(sum|prod)", inside):  # ziamath would stretch the brackets without end
            left = right = r"\bigg" if left else r"\Big"
        return f"{left}{token}{inside}{right}{_CLOSERS[token]}"
    if token[0] in "_^":
        return token[0] + "{" + (rf"\mathrm{{{token[1:]}}}" if len(token) > 4 else token[1:]) + "}"
    for mark, digits in ("^", _RAISED), ("_", _LOWERED):
        if token[0] in digits:
            return mark + "{" + "".join(digits[digit] for digit in token) + "}"
    if token[0] == '"':
        return rf"\text{{{token[1:-1]}}}"
    if token[0].isalpha() and (len(token) > 2 or token == "ln"):
        return r"\mathrm{" + token.replace("_", r"\_") + "}"
    if (parts := unicodedata.normalize("NFD", token))[1:] in _ACCENTS:
        return f"{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return _SIGNS.get(token, token)


def _bare(term: list[str]) -> str:
    """A fraction's line, a root or a raised position makes the brackets around a whole term needless."""
    whole = (
        re.fullmatch(r"(?:\\(?:left|Big|bigg))?\((.*?)(?:\\(?:right|Big|bigg))?\)", term[0])
        if len(term) == 1
        else None
    )
    return whole[1] if whole else "".join(term)


@cache
def svg(equation: str, inline: bool) -> str:
    """Outlines in the text's colour and size, so that the reader needs no script and no font."""
    import ziamath

    ziamath.config.svg2, ziamath.config.precision = False, 1
    size = 100
    drawing = ziamath.Latex(latex(equation), size=size, inline=inline, color="currentColor").svg()
    box = re.search(r'viewBox="(.*?)">', drawing)
    assert box
    _, top, width, height = (1.08 * float(number) / size for number in box[1].split())
    look = f"width:{width:.2f}em;height:{height:.2f}em;vertical-align:{-top - height:.2f}em"
    return f'<svg role="img" aria-label="{html.escape(equation)}" style="{look}" {drawing[box.start() :]}'
