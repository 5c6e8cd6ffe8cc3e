import json
import random

import pytest

from pkb.errors import InvalidInput
from pkb.formats.documents.canvas_source import node_strings
from pkb.formats.replacements import Replacement, apply_replacements


def test_only_the_part_that_is_replaced_changes():
    source = '{ "nodes" : [\r\n\t{"x":1.50, "text" :"\\ud83c\\udf35\\/\\n#old \\u00e9", "more":{"text":"#old"}} ]}'
    [node] = node_strings(source)
    assert node["text"].value == "🌵/\n#old é"
    change = node["text"].in_source(Replacement(4, 7, 'n"ü'))
    assert apply_replacements(source, [change]) == source.replace("#old ", '#n\\"\\u00fc ')


def test_any_part_of_any_string_can_be_replaced():
    rng, pieces = random.Random(1), [*'a :,"\\/\n\té🌵{}[]', "\\u0041", '":']
    for _ in range(2000):
        value, new = ("".join(rng.choices(pieces, k=rng.randrange(8))) for _ in range(2))
        start, end = sorted(rng.randrange(len(value) + 1) for _ in range(2))
        canvas = {"edges": [{"label": value}], "nodes": [7, {value: [value], "text": value}]}
        source = json.dumps(canvas, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, "\t"]))
        change = node_strings(source)[1]["text"].in_source(Replacement(start, end, new))
        canvas["nodes"][1]["text"] = value[:start] + new + value[end:]
        assert json.loads(apply_replacements(source, [change])) == canvas


@pytest.mark.parametrize("source", ['{"nodes": [', '{"nodes": [{"text": "\\q"}]}', "[]", ""])
def test_what_is_no_canvas_is_refused(source):
    with pytest.raises(InvalidInput):
        node_strings(source)
