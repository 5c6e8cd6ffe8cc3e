"""The suite takes minutes longer, and says nothing, if each test needs workers of its own."""

from spare_workers import inherited


def test_no_setting_that_differs_for_every_test_keeps_workers_from_being_shared(home):
    _, environment = inherited()
    assert [name for name, value in environment.items() if str(home) in value] == []
