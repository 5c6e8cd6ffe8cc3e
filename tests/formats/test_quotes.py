from pkb.formats.mail.quotes import FOLDED, fold_quotes

FIRST = "Shall we mend the roof before the winter comes?\n\nAnd who is going to pay for all the tiles?"


def folded(reply):
    first, second = fold_quotes([FIRST, reply])
    assert first == FIRST
    return second


def test_a_quote_is_folded_however_it_was_wrapped():
    reply = "Yes.\n\n> Shall we mend the roof\n> before the winter comes?\n>\n> And who is going to pay"
    assert folded(reply) == f"Yes.\n\n{FOLDED}"


def test_answers_between_quoted_lines_are_kept():
    reply = "> Shall we mend the roof before the winter comes?\nIn May.\n> And who is going to pay\nThe board."
    assert folded(reply) == f"{FOLDED}\nIn May.\n{FOLDED}\nThe board."


def test_a_quote_from_outside_the_thread_is_kept():
    reply = "The roofer wrote:\n> It will cost four thousand.\n>\n> the roof"
    assert folded(reply) == reply


def test_an_answer_typed_inside_the_quote_is_kept():
    assert "NOT ME" in folded("> And who is going to pay for all the tiles? NOT ME")


def test_an_outlook_tail_is_folded_but_for_what_was_typed_into_it():
    head = "-----Original Message-----\nFrom: a@example.org\nSent: Monday\nSubject: Roof\n\n"
    assert folded(f"Yes.\n\n{head}{FIRST}") == f"Yes.\n\n{FOLDED}"
    assert folded(f"See below.\n\n{head}{FIRST}\n\nThe board pays.").endswith(f"{FOLDED}\n\nThe board pays.")


def test_a_script_without_spaces_is_folded_too():
    assert fold_quotes(["明天我们去图书馆看书", "> 明天我们去\n> 图书馆看书\n好"])[1] == f"{FOLDED}\n好"


def test_marks_that_name_who_is_quoted_may_be_nested():
    reply = "Yes.\n\n BO> AL> Shall we mend the roof\n BO> AL> before the winter comes?\n BO>\n>  Ann> And who is going"
    assert folded(reply) == f"Yes.\n\n{FOLDED}"


def test_the_prompt_of_a_program_is_no_quote_mark():
    session = "SQL> select name from roofs\n\nmysql> select name from tiles\n\nPS> Get the name of it"
    assert fold_quotes([session, session]) == [session, session]
