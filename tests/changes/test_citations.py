"""Links to a hit's `url`."""

import pytest
from samples import make_mbox, make_message, make_pdf

MAIL = make_message("The gutter leaks.", message_id="<a/(1)@x>", attachments={"quote.pdf": make_pdf("Estimate")})
PAPERS = {"Inbox.mbox": make_mbox(MAIL), "Lease (1) é#.pdf": make_pdf("Tenancy")}


def ids(links):
    return [link.id for link in links]


@pytest.mark.parametrize("word", ["gutter", "tenancy", "leeks"])
@pytest.mark.parametrize(
    "form", ["[it]({})", "é [it](<{}#page=2> 'title')", "<{}>", "[it]\n\n[it]: {}", '---\nsource: "{}"\n---\n']
)
def test_a_link_to_a_hits_url_is_a_link(with_papers, word, form):
    kb = with_papers({".obsidian/app.json": "{}", "C# soup.md": "Leeks"}, PAPERS)
    hit = kb.search(word).results[0]
    for base in (kb.staged(kb.new_draft()), kb):
        assert base.write("Cites", form.format(hit.url)).notice is None
        base.write("Code", f"`[it]({hit.url})`\n\n    <{hit.url}>\n")
        [backlink] = base.links(hit.id).backlinks
        assert backlink.id == "Cites.md" and hit.url in backlink.context
        assert ids(base.links("Cites").outgoing) == [hit.id]
        assert hit.id not in base.links().orphans and base.links().broken == []
    assert kb.sql("SELECT id, line, target_id FROM links").rows == [["Cites.md", backlink.line, hit.id]]
    assert kb.sql("SELECT id FROM links", within="leeks").rows == []
    kb.write("Cites", "No longer.", overwrite=True)
    assert kb.links(hit.id).backlinks == []


def test_an_attachment_shares_the_citations_of_its_message(with_papers):
    kb = with_papers({}, PAPERS)
    hit = kb.search("estimate").results[0]
    kb.write("Cites", f"[it]({hit.url})")
    assert ids(kb.links(hit.id).backlinks) == ["Cites.md"]


def test_a_summary_is_a_backlink_of_its_mail(with_papers):
    kb = with_papers({}, PAPERS)
    id = kb.search("gutter").results[0].id
    saved = kb.summarize_and_save(id)
    assert ids(kb.links(id).backlinks) == [saved.id]


def test_a_link_that_obsidian_has_copied_counts(with_papers):
    kb = with_papers(
        {"Food/Hot soup.md": ""}, {"Cites.md": "[it](obsidian://open?vault=vault&file=Hot%20soup%23Stock)"}
    )
    assert ids(kb.links("Food/Hot soup").backlinks) == ["papers:Cites.md"]


def test_a_delete_names_the_citing_notes_of_every_source(with_papers, vault):
    url = (vault / "Scan.pdf").as_uri()
    kb = with_papers({"Scan.pdf": make_pdf("x"), "Own.md": f"<{url}>"}, {"Cites.md": f"[it]({url})"})
    assert "'Own.md', 'papers:Cites.md'" in kb.delete("Scan.pdf").notice
    assert kb.links("Own").unresolved == [url]
    assert [(link.id, link.target) for link in kb.links().broken] == [("Own.md", url), ("papers:Cites.md", url)]


def test_only_a_url_inside_the_base_can_be_broken(with_papers, vault):
    kb = with_papers({"Food/Soup.md": "", "Private/a.pdf": ""}, PAPERS, "exclude = ['Private/']")
    outside = ["https://example.org/a.pdf", "file:///no/such.pdf", "obsidian://open?vault=other&file=a", "mailto:a@x"]
    outside += [(vault / "Food").as_uri(), (vault / "Private/b.pdf").as_uri(), "obsidian://search?query=a"]
    assert kb.write("Outside", " ".join(f"<{url}>" for url in outside)).notice is None
    assert kb.links().broken == kb.sql("SELECT * FROM links").rows == []
    for url in ("mid:unknown@x", (vault / "Gone.pdf").as_uri(), "pkb://notes/Gone.md"):
        assert url in kb.write("Inside", f"<{url}>", overwrite=True).notice
        assert kb.links("Inside").unresolved == [url]


def test_a_move_names_the_notes_that_cite_the_old_place(with_papers, vault):
    cites = {"Cites.md": f"<{(vault / 'Old/Scan.pdf').as_uri()}>"}
    assert "'papers:Cites.md'" in with_papers({"Old/Scan.pdf": make_pdf("x")}, cites).move("Old/", "New/").notice
