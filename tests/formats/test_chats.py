import json
from datetime import UTC, datetime

import pytest
from structured_samples import (
    TEXTS_THAT_LOOK_LIKE_STRUCTURE,
    chatgpt,
    claude,
    headings,
    make_export,
    mutations,
    read_if_valid,
    said,
)

from pkb.errors import InvalidInput
from pkb.formats.documents import json_array
from pkb.formats.format import RawFile
from pkb.formats.table import container_format, recognise

AWKWARD = ['}, {"mapping": {', "ends in \\", '\\"}]', "é 🏠 {{{"]
THREE = [chatgpt(id, *(said("user", text) for text in AWKWARD)) for id in "abc"]
NO_PARENT = "00000000-0000-4000-8000-000000000000"
CHATGPT, CLAUDE = container_format("chatgpt"), container_format("claude")
LAYOUTS = {
    "one line": make_export(*THREE),
    "compact": make_export(*THREE, separators=(",", ":"), ensure_ascii=False),
    "indented": b"\xef\xbb\xbf" + make_export(*THREE, indent=4, sort_keys=True).replace(b"\n", b"\r\n") + b"\r\n",
    "wrapped": json.dumps({"conversations": THREE, "user": {}, "version": 1}).encode(),
}


def items(data):
    return [RawFile("conversations.json", data[start:end]) for start, end in json_array.split(data)]


def turn(sender, text, minute=0, **fields):
    """A message of Claude's export."""
    return {"uuid": text, "sender": sender, "text": text, "created_at": f"2024-03-05T12:{minute:02}:00Z", **fields}


def paragraphs(found):
    return [block for block in found.text.split("\n\n")[1:] if not block.startswith("## ")]


def read(conversation):
    data = make_export(conversation)
    return recognise("conversations.json", data).read(*items(data))


@pytest.mark.parametrize("data", LAYOUTS.values(), ids=LAYOUTS)
def test_an_export_is_split_into_its_conversations_with_no_byte_between_them(data):
    assert recognise("any name", data[:2000]) is CHATGPT and b"".join(item.data for item in items(data)) == data
    found = list(map(CHATGPT.read, items(data)))
    assert [(each.key, each.problem) for each in found] == [("a", None), ("b", None), ("c", None)]
    assert all(text in each.text for each in found for text in AWKWARD)
    assert [json.loads(json_array.unwrap(item)) for item in items(data)] == json.loads(
        json.dumps([[each] for each in THREE])
    )


@pytest.mark.parametrize("data", LAYOUTS.values(), ids=LAYOUTS)
def test_spans_are_the_same_wherever_a_block_begins_and_ends(data):
    spans = list(json_array.split(data))
    for number, (begin, _) in enumerate(spans):
        for end in range(begin, len(data) + 1, 3):
            *whole, last = [(begin + start, begin + stop) for start, stop in json_array.split(data[begin:end])]
            assert whole == spans[number : number + len(whole)] and last == (spans[number + len(whole)][0], end)


def test_wherever_an_export_is_cut_off_its_whole_conversations_are_read_and_the_cut_is_reported():
    data = make_export(*(claude(id, {"sender": "human", "text": "é}"}) for id in "abc"), ensure_ascii=False)
    for end in range(1, len(data)):
        *whole, last = [read_if_valid(CLAUDE.read, item.data) for item in items(data[:end])]
        assert [each.key for each in whole] == list("abc"[: data[:end].count(b"}]},")])
        assert last is None or "cut off" in last.problem


def test_a_conversation_of_another_assistant_is_refused():
    with pytest.raises(InvalidInput, match="as ChatGPT exports"):
        CHATGPT.read(*items(make_export(claude("a"))))
    with pytest.raises(InvalidInput, match="as Claude exports"):
        CLAUDE.read(*items(make_export(chatgpt("a"))))


def test_a_damaged_conversation_costs_only_itself():
    first, second, third = items(make_export(*THREE).replace(b'"id": "b"', b'"id": b'))
    with pytest.raises(InvalidInput, match="damaged"):
        CHATGPT.read(second)
    assert [CHATGPT.read(first).key, CHATGPT.read(third).key] == ["a", "c"]


@pytest.mark.parametrize(
    "value",
    [
        [],
        [{"index": "logs", "mapping": {"properties": {"message": {}}}}],
        [{"uuid": "1", "text": json.dumps(claude("a"))}],
        {"data": [claude("a")]},
    ],
)
def test_other_json_is_no_export(value):
    assert recognise("conversations.json", json.dumps(value).encode()).name == "text"


def test_the_branch_that_was_last_shown_is_read_and_the_others_are_counted():
    conversation = chatgpt("a", said("user", "Slate?", create_time=1709640060), said("assistant", "Yes."))
    conversation["mapping"]["newer"] = {"parent": "n1", "message": said("assistant", "No.", create_time=1709649999)}
    found = read(conversation)
    assert (found.title, found.date.date(), found.problem) == ("Roof", datetime(2024, 3, 5, tzinfo=UTC).date(), None)
    assert found.text.split("\n\n")[1:] == [
        "Left out: messages on other branches (1).",
        "## 1. User, 2024-03-05 12:01 UTC",
        "Slate?",
        "## 2. ChatGPT",
        "Yes.",
    ]
    assert read(conversation | {"current_node": None}).text.endswith("No.")


def test_chatgpts_speech_documents_and_citations_are_read_and_the_rest_is_counted():
    speech = {"content_type": "audio_transcription", "text": "Spoken words"}
    picture = {"content_type": "image_asset_pointer", "asset_pointer": "sediment://file_1"}
    citation = "\ue200cite\ue202turn0search1\ue201"
    answer = (
        f'In \ue200entity\ue202["city","Leeds",0]\ue201 {citation}.【4†source】\ue200filecite\ue202turn0file1\ue201'
    )
    references = [
        {"matched_text": citation, "alt": "(example.org)", "items": [{"url": "https://example.org"}]},
        {"alt": None, "items": [{"url": "https://example.com"}]},
    ]
    messages = [
        said("system", ""),
        said("user", "Secret", metadata={"is_visually_hidden_from_conversation": True}),
        said("user", speech, picture, metadata={"attachments": [{"name": "Offer.pdf"}]}),
        said("assistant", content={"content_type": "thoughts", "thoughts": [{"content": "Secret"}]}),
        said("assistant", content={"content_type": "code", "text": "Secret"}, recipient="python"),
        said("tool", content={"content_type": "execution_output", "text": "Secret"}),
        said("assistant", json.dumps({"name": "Letter", "content": "Dear roofer"}), recipient="canmore.create_textdoc"),
        said("assistant", answer, metadata={"content_references": references}),
    ]
    found = read(chatgpt("a", *messages))
    assert found.problem is None
    assert found.text.split("\n\n")[1:] == [
        "Left out: hidden messages (1), pictures (1), contents of attached files (1), reasoning (1), "
        "tool calls and results (2).",
        *("## 1. User", "Spoken words", "Attached: Offer.pdf"),
        *("## 2. ChatGPT", "Document: Letter", "Dear roofer", "In Leeds (example.org)."),
        "Sources: https://example.com",
    ]


def test_claudes_newest_branch_is_read_with_its_pasted_text_and_artifacts():
    def message(id, parent, sender, **fields):
        time = f"2024-03-05T13:0{id}:00+01:00"
        return {"uuid": id, "parent_message_uuid": parent, "sender": sender, "created_at": time, **fields}

    blocks = [
        {"type": "thinking", "thinking": "Secret"},
        {"type": "tool_use", "name": "artifacts", "input": {"title": "Letter", "content": "Dear roofer"}},
        {"type": "tool_result", "name": "artifacts", "content": [{"type": "text", "text": "OK"}]},
        {"type": "text", "text": "Done."},
    ]
    files = {"attachments": [{"extracted_content": "Slate: 18,400"}], "files": [{"file_name": "Roof.jpg"}]}
    question = message("1", NO_PARENT, "human", text="Answer this.", **files)
    retried = message("3", "1", "assistant", text="Secret Done.", content=blocks)
    found = read(claude("a", question, retried, message("2", "1", "assistant", text="Secret")))
    assert found.text.split("\n\n")[1:] == [
        "Left out: messages on other branches (1), contents of attached files (1), reasoning (1), "
        "tool calls and results (1).",
        *("## 1. User, 2024-03-05 12:01 UTC", "Answer this."),
        *("Attached: pasted text", "Slate: 18,400", "Attached: Roof.jpg"),
        *("## 2. Claude, 2024-03-05 12:03 UTC", "Document: Letter", "Dear roofer", "Done."),
    ]


def test_claudes_summary_is_read_and_so_is_a_message_whose_blocks_are_empty():
    message = {"sender": "human", "text": "Slate?", "content": [{"type": "text", "text": ""}]}
    assert read(claude("a", message) | {"summary": "On roofs."}).text.endswith("On roofs.\n\n## 1. User\n\nSlate?")


@pytest.mark.parametrize("order", ["abcd", "cabd", "dabc", "dcba"])
def test_claudes_messages_are_read_in_the_order_of_their_times(order):
    turns = {"a": ("human", "a", 1), "b": ("assistant", "b", 1), "c": ("human", "c", 2), "d": ("assistant", "d", 2)}
    assert paragraphs(read(claude("x", *(turn(*turns[name]) for name in order)))) == list("abcd")


def test_claudes_messages_of_one_time_keep_their_order():
    messages = [turn("human", "a"), turn("assistant", "b"), turn("human", "c")]
    assert paragraphs(read(claude("x", *messages))) == list("abc")


def test_a_message_that_claudes_export_lacks_does_not_hide_those_before_it():
    first = turn("human", "Slate?", 1, parent_message_uuid=NO_PARENT)
    later = turn("human", "And tile?", 2, parent_message_uuid="gone")
    assert paragraphs(read(claude("x", first, later))) == [
        "Left out: messages that the export lacks (1).",
        *("Slate?", "And tile?"),
    ]
    edited = later | {"parent_message_uuid": NO_PARENT}
    assert paragraphs(read(claude("x", first, edited))) == ["Left out: messages on other branches (1).", "And tile?"]


def test_claudes_empty_messages_are_counted_and_so_is_each_file_of_one_name():
    pictures = turn("human", "", files=[{"file_name": "image"}] * 2)
    assert paragraphs(read(claude("x", pictures, turn("assistant", "", content=[]))))[0] == (
        "Left out: contents of attached files (2), messages that are empty in the export (1)."
    )


def test_claudes_older_tags_for_reasoning_and_artifacts_are_read_in_its_answers_only():
    tagged = '<antThinking>Secret</antThinking>\n\n<antArtifact type="a" title="A > B">\nDear roofer\n</antArtifact>'
    for answer in (turn("assistant", tagged), turn("assistant", "", content=[{"type": "text", "text": tagged}])):
        assert paragraphs(read(claude("x", answer))) == ["Left out: reasoning (1).", "Document: A > B", "Dear roofer"]
    assert tagged in read(claude("x", turn("human", tagged))).text


def test_a_mail_that_claude_drafted_is_read():
    drafts = {"kind": "email", "variants": [{"label": "Firm", "subject": "Leak", "body": "Dear roofer"}]}
    call = {"type": "tool_use", "name": "message_compose_v1", "input": drafts}
    assert paragraphs(read(claude("x", turn("assistant", "", content=[call])))) == ["Draft: Leak", "Dear roofer"]


def test_the_pages_that_an_answer_cites_are_named_once():
    one, other = {"url": "https://example.org/1"}, {"url": "https://example.org/2"}
    cited = "Sources: https://example.org/1 https://example.org/2"
    citations = [{"metadata": page} for page in (one, other, one)]
    answer = said("assistant", "Slate【3:0†source】.", metadata={"citations": citations})
    assert paragraphs(read(chatgpt("x", answer))) == ["Slate.", cited]
    blocks = [
        {"type": "text", "text": "Slate.", "citations": [{"details": one}, {"details": one}]},
        {"type": "tool_use", "name": "artifacts", "input": {"content": "Report", "md_citations": [other]}},
    ]
    assert paragraphs(read(claude("x", turn("assistant", "", content=blocks))))[-1] == cited


@pytest.mark.parametrize("stored", [json.dumps, dict])
def test_a_report_of_chatgpts_deep_research_is_read_once(stored):
    report = said("assistant", "Slate lasts a century.")
    carrier = said("tool", "Started", metadata={"chatgpt_sdk": {"widget_state": stored({"report_message": report})}})
    for messages in ([carrier, carrier], [carrier, report]):
        assert paragraphs(read(chatgpt("x", *messages)))[1:] == ["Slate lasts a century."]


def test_content_of_an_unknown_kind_is_a_problem():
    assert "hologram" in read(chatgpt("a", said("assistant", content={"content_type": "hologram"}))).problem
    assert "hologram" in read(claude("a", {"sender": "assistant", "content": [{"type": "hologram"}]})).problem


@pytest.mark.parametrize("text", TEXTS_THAT_LOOK_LIKE_STRUCTURE)
def test_a_message_neither_makes_a_section_nor_swallows_one(text):
    found = read(chatgpt("a", said("user", text), said("assistant", "```sh\n# a comment\n```")))
    assert headings(found) == ["1. User", "2. ChatGPT"] and "Agenda" in found.text
    assert found.text.endswith("\n\n```sh\n# a comment\n```")


def test_a_key_is_safe_in_an_id_and_outlives_a_new_title():
    keys = [read(chatgpt(id, said("user", "Hello"))).key for id in ("a/b", "a#b", None)]
    assert len(set(keys)) == 3 and all(key.isalnum() for key in keys)
    assert read(chatgpt(None, said("user", "Hello"), said("assistant", "Hi"), title="New")).key == keys[2]


def test_the_sample_exports_give_every_conversation(data):
    exports = [path.read_bytes() for path in sorted((data / "formats/chats").iterdir())]
    found = [recognise("export.json", export).read(item) for export in exports for item in items(export)]
    assert [len(headings(each)) for each in found] == [4, 2, 0, 2, 0] and not any(each.problem for each in found)
    assert "Call it LaunchPanel." in found[0].text and "ONLY-TEXT" not in found[0].text


@pytest.mark.parametrize("format", [CHATGPT, CLAUDE], ids=["chatgpt", "claude"])
def test_a_damaged_export_is_read_or_refused(format):
    answer = said("assistant", "\ue200entity\ue202x\ue201", {"text": "a"}, create_time=1, recipient="all")
    reply = {"uuid": "1", "parent_message_uuid": "1", "created_at": "2024-03-05", "content": [{"text": "a"}]}
    answer["metadata"] = {"chatgpt_sdk": {"widget_state": json.dumps({"report_message": said("assistant", "b")})}}
    tagged = turn("assistant", '<antThinking>a</antThinking><antArtifact title="b">', parent_message_uuid="2")
    conversation = chatgpt("a", said("user", "# b"), answer) if format is CHATGPT else claude("b", tagged, reply, reply)
    sample = make_export(conversation, conversation)
    hostile = [b"[" + run * 50_000 for run in (b'{"a":', b'"\\', b"{} ", b" ")]
    hostile += [make_export(chatgpt("a", said("assistant", run * 50_000))) for run in ("\ue200", "【1†", "【1")]
    tags = ("<antThinking>", "<antArtifact ", '<antArtifact "')
    hostile += [make_export(claude("a", turn("assistant", run * 50_000))) for run in tags]
    read_items = 0
    for data in [*mutations(sample, 1500), *hostile]:
        format.has_signature("file", data)
        assert b"".join(item.data for item in items(data)) == data
        read_items += sum(bool(read_if_valid(format.read, item.data)) for item in items(data))
    assert read_items > 500
