"""The worked questions of docs/questions.md, as they stand there."""

import re
from pathlib import Path
from unittest.mock import ANY

import pytest
from clients import call, connect, found

pytestmark = pytest.mark.anyio

ROOF = "Projects/Roof.md"
ANSWERS = {
    "What is overdue?": [[ANY, "Pay INV-204", ROOF], [ANY, "Clear the loft", ROOF]],
    "What did I finish in the last week?": [["Get a quote", ROOF]],
    "My books rated over 5, by author": [
        ["Frank Herbert", "Dune", 7],
        ["Gaiman", "Omens", 6.5],
        ["Pratchett", "Omens", 6.5],
    ],
    "How many projects are in each state?": [["active", 2], ["done", 1]],
    "Who have I not answered?": [["maya@example.org", "Spare keys", ANY]],
    "Whom do I write to most?": [["office@heron.example", 1]],
    "What changed since Tuesday?": [[ROOF]],
    "Which notes does nothing link to?": [[ROOF], ["Projects/Shed.md"]],
    "Which links lead nowhere?": [[ROOF, 12, "Gutter"]],
    "What could not be read?": [["mail:quote@x/plan.zip", ANY], ["photos.zip", ANY]],
    "Where is this number?": [
        {"id": ROOF, "line": 6, "text": ANY},
        {"id": "bill.pdf", "page": 2, "text": "Invoice INV-204 is due"},
        {"id": "mail:quote@x", "line": 1, "text": "It is INV-204."},
    ],
    "Where is any invoice number, in mail from Heron?": [{"id": "mail:quote@x", "line": 1, "text": "It is INV-204."}],
}


async def test_the_worked_questions(household, era):
    manual = (Path(__file__).parents[2] / "docs/questions.md").read_text("utf-8")
    questions = re.findall(r"(?s)### (.*?)\n(.*?)```(\w+)\n(.*?)\n```", manual)
    assert [question for question, *_ in questions] == list(ANSWERS)
    async with connect(household, era) as client:
        await found(client, "")
        for question, before, language, text in questions:
            within = next(iter(re.findall(r"`within`: `(.*?)`", before)), None)
            if language == "sql":
                answer = (await call(client, "sql", statement=text, within=within))["rows"]
            else:
                answer = (await call(client, "grep", pattern=text, regex=language == "regex", within=within))["matches"]
            assert answer == ANSWERS[question], question
