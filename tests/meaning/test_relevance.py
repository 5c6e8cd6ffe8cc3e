"""A guard on the ranking as a whole, with the default model. The notes and judgments are model-written."""

import os

import pytest
from clients import call, connect, fill, found, pkb

NOTES = {
    "Boiler": "The engineer services the boiler every October. If the radiators stay cold, top the pressure up.",
    "Car": "The garage replaced the brake pads and two tyres. The next inspection is in June.",
    "Dentist": "A filling came loose in the lower left molar. Dr Shah can see me on Tuesday.",
    "Sourdough": "Feed the starter, mix flour and water, fold the dough four times, and bake it in a hot oven.",
    "Lisbon": "We fly on 4 May and stay in a guesthouse in Alfama. Book the tram tour and the day in Sintra.",
    "Pension": "My employer matches contributions up to five percent. Move the old fund into index trackers.",
    "Router": "The wifi drops in the back bedroom. Restart the modem, and change to channel 11.",
    "Marathon": "Run three times a week, with a long slow run on Sunday. Stretch the calves afterwards.",
    "Tomatoes": "Sow the seeds indoors in March, plant them out after the last frost, and water daily.",
    "Lease": "The rent is due on the first. The landlord holds the deposit, and needs two months' notice.",
    "Biscuit": "The vet gave our puppy his second vaccination. He may go for walks from next week.",
    "Sleep": "I lie awake for hours. No coffee after noon, and no screens in bed.",
    "Backups": "A nightly job copies the laptop to the external drive. Test a restore every quarter.",
    "Piano": "Practise scales for ten minutes, and then the Chopin nocturne with the left hand alone.",
    "Interview": "Update the CV, read about the company, and prepare a question about salary.",
    "Invoice March": "Invoice INV-204 for the window repair was paid on 12 March.",
    "Invoice April": "Invoice INV-205 for the gutter cleaning is still open.",
    "Heizung": "Die Heizung wird im Oktober gewartet, und der Kessel ist schon sehr alt.",
}
QUESTIONS = {
    "house is freezing, heating broken": "Boiler",
    "vehicle maintenance": "Car",
    "toothache appointment": "Dentist",
    "how to make bread": "Sourdough",
    "holiday in Portugal": "Lisbon",
    "retirement savings": "Pension",
    "internet connection problems": "Router",
    "jogging training plan": "Marathon",
    "growing vegetables": "Tomatoes",
    "tenancy agreement": "Lease",
    "dog shots": "Biscuit",
    "insomnia": "Sleep",
    "recover lost computer files": "Backups",
    "learning a musical instrument": "Piano",
    "applying for work": "Interview",
    "when is the boiler service": "Boiler",
    "was invoice INV-204 still open": "Invoice March",
    "sourdogh": "Sourdough",
    "wann wird der Kessel gewartet": "Heizung",
}
ABOUT_NOTHING = ["quantum chromodynamics", "medieval Japanese poetry", "xqzvbn", "volcanoes on Mars", "ZX-9981"]


@pytest.mark.anyio
async def test_questions_in_other_words_find_their_notes_and_others_find_little(use_model, vault):
    use_model()
    synced = pkb("sync", "--folder", fill(vault, {f"{title}.md": text for title, text in NOTES.items()}))
    if "Cannot download" in synced.stderr:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(synced.stderr)
    async with connect(vault) as client:
        answers = {question: await found(client, question) for question in QUESTIONS}
        missed = {question: ids for question, ids in answers.items() if ids[:1] != [f"{QUESTIONS[question]}.md"]}
        assert len(missed) <= 1, missed
        assert max(map(len, answers.values())) <= 5, answers
        assert [id for query in ABOUT_NOTHING for id in await found(client, query)] == []
        assert (await found(client, 'related:"Invoice March"'))[0] == "Invoice April.md"
        assert "1 in other languages" in (await call(client, "status"))["meaning"]
