"""The base class of what code mode stores as JSON: sessions, suspended scripts and their outcomes."""

from pydantic import BaseModel, ConfigDict


class StoredModel(BaseModel):
    """Its keys are a storage format, which servers of other releases read and write too. Never rename one."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", serialize_by_alias=True)

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode()
