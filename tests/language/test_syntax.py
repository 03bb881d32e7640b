"""What the grammar reads, however it was typed or saved."""

import math
import random
import re
from dataclasses import replace

import pytest
from pygments.token import Keyword, Name

from twinlang.errors import ModelError
from twinlang.language import library
from twinlang.language.constants import constant
from twinlang.language.lexer import TwinLexer
from twinlang.language.load import load_spec, parse_spec
from twinlang.text import decode

MODEL = """use twins
observed P
covariate sex
latent A ~ additive
latent E ~ unique
param mu, b, a, e
P = mu - b*(sex == "male")
    + a^2*A + e*E
"""


def atom(spec):
    parameters = [(p.name, p.lower, p.upper) for p in spec.parameters.values()]
    return replace(spec, name="", text="", parameters={}), parameters


def value(expression):
    return constant(parse_spec(f"use ace\nderive x = {expression}").derived["x"], {})


@pytest.mark.parametrize(
    ("expression", "expected"),
    [("-2^2", -4), ("2^3^2", 512), ("2^-1", 0.5), ("8/4/2", 1), ("1 - 2 - 3", -4), (".5e1 + 1.", 6), ("2*-3", -6)],
)
def test_precedence(expression, expected):
    assert value(expression) == expected


def test_arithmetic_agrees_with_python():
    rng = random.Random(1)

    def draw(levels):
        if not levels:
            return str(rng.randint(1, 9))
        form = rng.choice(["{} + {}", "{} - {}", "{}*{}", "-({})**2 + {}", "({})*({})", "{}/7/3 - {}"])
        return form.format(draw(levels - 1), draw(levels - 1))

    for expression in (draw(3) for _ in range(100)):
        assert value(expression) == pytest.approx(eval(expression), abs=1e-9)


@pytest.mark.parametrize(
    "typed",
    [
        MODEL.replace("\n", "\r\n"),
        MODEL.replace("\n", "\r"),
        MODEL.rstrip(),
        MODEL.replace(" ", "\t"),
        MODEL.replace(" ", "\u00a0"),
        MODEL.replace("-", "−").replace("*", "×"),
        MODEL.replace('"male"', "“male”"),
        MODEL.replace('"male"', "'male'"),
        MODEL.replace('sex == "male"', '"male" == sex'),
        MODEL.replace("^", "**"),
        MODEL.replace("\n    +", " # it's (open\n\n# between\n    +"),
        "\n" + "".join(f"    {line}\n" for line in MODEL.splitlines()),
        "\ufeff" + MODEL,
    ],
)
def test_ways_of_typing(typed):
    assert atom(parse_spec(typed)) == atom(parse_spec(MODEL))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("comment", ["café", "Müller’s “model” – ½ ± § ¶ © æøå", "=+*/" * 40])
def test_ways_of_saving(tmp_path, encoding, comment):
    text = f"# {comment}\n{MODEL}".replace("mu", "größe")
    (tmp_path / "m.twin").write_bytes(text.encode(encoding))
    spec = load_spec(tmp_path / "m.twin")
    assert (spec.text, list(spec.parameters)) == (text, ["größe", "b", "a", "e"])


@pytest.mark.parametrize("text", ["", "id,α1,b2\n1,2.5,3\n", "use ace\nderive σ² = a\n", "±\n"])
def test_short_utf8_is_not_taken_for_another_encoding(text):
    assert decode(text.encode()) == text


NAMES = "I S N pi gamma lambda α σ_1 in_ variance user skew_c family in per use let fix param groups var exp else"


@pytest.mark.parametrize("name", NAMES.split())
def test_no_name_is_reserved(name):
    assert name in parse_spec(MODEL.replace("mu", name)).parameters
    assert parse_spec(MODEL.replace("P", name)).observed == (name,)
    assert parse_spec(MODEL.replace("sex", name)).covariates[name].levels == ("male",)


@pytest.mark.parametrize(
    ("bound", "expected"),
    [(">= 0", (0, math.inf)), ("≤ 1/2", (-math.inf, 0.5)), ("in [-1, 1]", (-1, 1)), ("in [2, inf]", (2, math.inf))],
)
def test_a_bound_holds_for_the_whole_line(bound, expected):
    spec = parse_spec(MODEL.replace("a, e", f"a, e {bound}"))
    assert {(p.lower, p.upper) for p in spec.parameters.values()} == {expected}


def test_long_sums_are_flat():
    assert len(parse_spec("use ace\nP = " + " + ".join(["a*A"] * 2000)).equations["P"].terms) == 2000


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("P = " + "(" * 5000 + "A" + ")" * 5000, "120 levels"),
        ("P = " + "-" * 3000 + "A", "120 levels"),
        ("P = " + "A^" * 3000 + "2", "120 levels"),
        ("let x0 = A\nP = x1500\n" + "".join(f"let x{i + 1} = x{i}\n" for i in range(1500)), "120 levels"),
        ("let x0 = A\nP = x40\n" + "".join(f"let x{i + 1} = x{i}*x{i}\n" for i in range(40)), "1,000 values"),
        ("let n = 30*30\nP = A^n", "exponent 900"),
        ("fix c = 1e100^20", "too large"),
        ("fix c = " + "1" * 5000, "40 characters"),
        ("param " + "x" * 101, "100 characters"),
        ("param " + ", ".join(f"p{i}" for i in range(5001)), "5,000 names"),
        ("members " + ", ".join(f"m{i}" for i in range(33)), "32 members"),
        ("#" * 100_001, "100,000 bytes"),
    ],
    ids=range(12),
)
def test_limits(lines, cause):
    with pytest.raises(ModelError, match=cause) as caught:
        parse_spec(f"use ace\n{lines}")
    assert len(str(caught.value)) < 600


def test_a_damaged_model_loads_or_gets_a_placed_error():
    rng = random.Random(2)
    models = [re.findall(r"\w+|\s|\S", re.sub("#.*\n", "", library.text(name))) for name in library.names()]
    pieces = sorted({piece for model in models for piece in model} | {"", "\n  ", "²", "\0", "'", "else"})
    refused = 0
    for _ in range(400):
        model = list(rng.choice(models))
        model[rng.randrange(len(model))] = rng.choice(pieces)
        try:
            parse_spec("".join(model))
        except ModelError as error:
            refused += 1
            assert re.match(r"\S+:\d+:\d+: ", str(error))
    assert refused > 300


def test_colouring_follows_the_role_of_a_word():
    text = "param fix in [0, 1]  # note\nlet = var(P) + variance\n"
    tokens = list(TwinLexer().get_tokens(text))
    assert "".join(word for _, word in tokens) == text
    assert [word for kind, word in tokens if kind is Keyword] == ["param", "in"]
    assert [word for kind, word in tokens if kind is Name.Builtin] == ["var"]
