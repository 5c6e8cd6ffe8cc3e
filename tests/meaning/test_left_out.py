"""What search by meaning leaves out of a vault."""

from clients import fill

from pkb import KnowledgeBase


def test_the_text_of_a_drawing_is_embedded_and_the_drawing_is_not(endpoint, vault):
    drawing = '## Text Elements\nboiler\n\n%%\n## Drawing\n```json\n{"type": "rectangle"}\n```\n%%'
    with KnowledgeBase.open(fill(vault, {"a.excalidraw.md": drawing}), watch=False) as kb:
        kb.sync()
        embedded = " ".join(endpoint.taken())
        assert "boiler" in embedded and "rectangle" not in embedded
        assert [hit.snippet for hit in kb.search("warmth").results] == ["boiler"]


def test_meaning_brings_back_neither_an_excluded_file_nor_a_comment(endpoint, vault):
    archive = {f"Archive/{number}.md": "furnace heating" for number in range(100)}
    files = {"a.md": "%% secret %% A radiator.", ".obsidian/app.json": '{"userIgnoreFilters": ["Archive/"]}'}
    with KnowledgeBase.open(fill(vault, archive | files), watch=False) as kb:
        kb.sync()
        assert [(hit.id, hit.snippet) for hit in kb.search("warmth").results] == [("a.md", "A radiator.")]
