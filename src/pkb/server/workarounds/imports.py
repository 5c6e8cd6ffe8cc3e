"""Imports the SDK faster.

The SDK declares hundreds of pydantic models, of which one connection uses few, and builds them all on import.
"""

from importlib import import_module

from pydantic import BaseModel


def import_sdk() -> None:
    """Has each of the SDK's models built on its first use. Call this before anything else imports the SDK."""
    BaseModel.model_config["defer_build"] = True
    try:
        import_module("mcp.server.mcpserver")
    finally:
        del BaseModel.model_config["defer_build"]
