"""The code that goes around the SDK. Skip this package to learn the SDK; read it to learn what real clients need.

Each module says what the SDK does, and why pkb needs something else.

- `operation_server.py` and `schemas.py`: strict arguments, flat schemas, compact results and readable errors.
- `request_state.py`: answers that survive a restart, and can be told from their replays.
- `handshake_subscriptions.py`: `resources/subscribe`, for clients of the handshake era.
- `refusals.py`: HTTP refusals that name their cause.
- `streams.py`: a graceful stop, although streams of notifications never end.
- `imports.py`: a faster start.
"""
