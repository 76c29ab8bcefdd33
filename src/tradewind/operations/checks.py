"""What every stored name and text must satisfy, whichever interface it came through."""

from tradewind.model.dag import MAX_ID_LENGTH
from tradewind.model.errors import Invalid


def check_name(what: str, name: str, longest: int = MAX_ID_LENGTH) -> None:
    if not name.strip() or len(name) > longest:
        raise Invalid(f"{what} must have 1 to {longest} characters, not all of them blank")
    check_text(what, name)


def check_text(what: str, text: str | None) -> None:
    if text and "\0" in text:
        raise Invalid(f"{what} holds a NUL character, which cannot be stored: remove it")
