"""Reading what the user typed as an answer to a card."""

from jupyter_agent.core.person import Answer, Card

TAKES_TEXT = ("deny", "revise")  # choices after whose word a reason may follow


def typed_answer(card: Card, text: str) -> Answer | None:
    """Only an exact word approves, so that "approve nothing" cannot."""
    text = text.strip()
    for choice in card.choices:
        if " ".join(text.lower().split()) in (choice.label.lower(), *choice.typed):
            return Answer(choice.key)
    first, _, rest = text.partition(" ")
    word = first.lower().rstrip(":,.")
    for choice in card.choices:
        if choice.key in TAKES_TEXT and word in choice.typed:
            # In "no rows may go" the first word is part of the reason.
            stands_alone = word == choice.key or word != first.lower()
            return Answer(choice.key, rest.strip() if stands_alone else text)
    return Answer(card.text_choice, text) if text and card.text_choice else None


def entered_answer(card: Card, text: str) -> Answer | None:
    """For Enter in the card's own box, where any other words are a reason to deny."""
    denies = text.strip() and any(choice.key == "deny" for choice in card.choices)
    return typed_answer(card, text) or (Answer("deny", text.strip()) if denies else None)
