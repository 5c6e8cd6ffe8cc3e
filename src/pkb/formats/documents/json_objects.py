"""Reads JSON whose shape nobody guarantees: a field that is missing, or of another type, reads as empty."""

from typing import Any

_LARGEST_NUMBER = 1e15


class JsonObject:
    def __init__(self, value: Any) -> None:
        self.fields: dict[str, Any] = value if isinstance(value, dict) else {}

    def text(self, *keys: str) -> str:
        """The value of the first of the keys that has a non-empty string."""
        for key in keys:
            value = self.fields.get(key)
            if value and isinstance(value, str):
                return value
        return ""

    def number(self, key: str) -> float:
        value = self.fields.get(key)
        return value if isinstance(value, int | float) and abs(value) < _LARGEST_NUMBER else 0

    def array(self, key: str) -> list[Any]:
        value = self.fields.get(key)
        return value if isinstance(value, list) else []

    def object(self, key: str) -> "JsonObject":
        return JsonObject(self.fields.get(key))

    def objects(self, key: str) -> list["JsonObject"]:
        return [JsonObject(value) for value in self.array(key)]
