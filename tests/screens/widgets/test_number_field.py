from types import SimpleNamespace

import pytest

from screens.widgets.number_field import BadNumber, decimal, temperature, whole


def field(text):
    return SimpleNamespace(value=text)


def test_a_number_is_read_with_its_unit_and_an_empty_field_gives_none():
    assert whole(field(" 50% "), "overlap", 0, 100, unit="%") == 50
    assert temperature(field("0")) == 0
    assert decimal(field("  "), "budget") is None


@pytest.mark.parametrize("text", ["nan", "inf", "1e999", "-1", "ten"])
def test_what_is_no_amount_is_refused_with_its_field(text):
    typed = field(text)
    with pytest.raises(BadNumber) as caught:
        decimal(typed, "budget", 0)
    assert str(caught.value) == f"The budget is {text!r}. Give a number from 0."
    assert caught.value.field is typed


def test_a_fraction_is_no_whole_number():
    with pytest.raises(BadNumber, match="Give a whole number from 1 to 9"):
        whole(field("1.5"), "size", 1, 9)
