from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sharding.instruction import Instruction, Revision
from sharding.numbers import numbers
from sharding.prompts import Prompts
from sharding.tasks import get_task
from sharding.tasks.base import Scoring, extraction_at

MATH = get_task("math")


async def score(answer, reference):
    fields = {"answer": f"because\n#### {reference}"}
    instruction = Instruction(
        id="i", task="math", task_id="t", original="", fields=fields, revision=Revision()
    )
    extraction = extraction_at(answer, (0, len(answer)))
    return (await MATH.score(instruction, extraction, Scoring(Prompts()))).score


@pytest.mark.parametrize(
    ("answer", "reference"),
    [
        ("$100.00", "100"),
        ("18.0", "18"),
        (r"\boxed{1{,}200}", "1,200"),
        (r"40\%", "40"),
        ("1/2", "0.5"),
        (r"\frac{3}{4}", ".75"),
        ("−5", "-5"),
        ("-$5", "-5"),
        ("**18** eggs.", "18"),
        ("6 × 3 = 18", "18"),
        ("twenty-one", "21"),
        ("1.5 million", "1500000"),
        ("12 cm^2", "12"),
    ],
)
async def test_answers_are_compared_by_value(answer, reference):
    assert await score(answer, reference) == 1


@pytest.mark.parametrize(
    ("answer", "reference"),
    [("3/4", "4"), ("5", "-5"), ("18 or 20", "18"), ("1.8", "18"), ("?", "0")],
)
async def test_other_values_are_wrong(answer, reference):
    assert await score(answer, reference) == 0


async def test_an_instruction_with_no_reference_is_not_scored():
    assert await score("5", "") is None


@pytest.mark.parametrize(
    ("reply", "answer", "found"),
    [("It costs $2,100.", "2100", "2,100"), ("3 trucks, 300 kg", "3", "3"), ("so 5", "7", None)],
)
def test_an_answer_is_located_by_value(reply, answer, found):
    span = MATH.locate(reply, answer)
    assert (span and reply[slice(*span)]) == found
    assert not span or span[0] == reply.index(found)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("We get \\boxed{7}, for 2 people.", "7"),
        ("She needs **3** trucks for 80 stones.", "3"),
        ("The answer is 6 * 3 = 18 for 2 days.", "18"),
        ("10-4 leaves 6", "6"),
    ],
)
def test_the_rule_finds_the_final_answer(reply, answer):
    assert reply[slice(*MATH.extract(reply))] == answer


@given(st.integers(-(10**12), 10**12), st.sampled_from(["{}", "{:,}", "{:,}.00"]))
def test_any_integer_is_read_back(value, form):
    assert [n.value for n in numbers(f"It is {form.format(value)}.")] == [Fraction(value)]


@given(st.text("0123456789.,/-e \\frac{}½onetwhundıİſ", max_size=40))
def test_spans_of_numbers_lie_in_the_text(text):
    assert all(0 <= n.span[0] < n.span[1] <= len(text) for n in numbers(text))


def test_a_runaway_number_does_not_crash():
    assert MATH.extract("9" * 10_000)
