"""The state's tables. A released migration is never edited: a new format is a new entry."""

from pkb.errors import ConfigError
from pkb.state.database import Database

MIGRATIONS = [
    """
    CREATE TABLE changes (
        number {serial}, store TEXT NOT NULL, time DOUBLE PRECISION NOT NULL, operation TEXT NOT NULL,
        principal TEXT NOT NULL, status TEXT NOT NULL, undone INTEGER NOT NULL, details TEXT NOT NULL
    );
    CREATE INDEX changes_by_status ON changes (store, status);
    CREATE INDEX changes_by_time ON changes (store, time);
    CREATE TABLE steps (
        change BIGINT NOT NULL, position INTEGER NOT NULL, path TEXT NOT NULL, origin TEXT,
        attributes TEXT, before {bytes}, after {bytes}, PRIMARY KEY (change, position)
    );
    CREATE INDEX steps_by_path ON steps (path);
    CREATE INDEX steps_by_origin ON steps (origin);
    CREATE TABLE records (
        kind TEXT NOT NULL, key TEXT NOT NULL, principal TEXT NOT NULL, revision BIGINT NOT NULL,
        expires DOUBLE PRECISION, value {bytes} NOT NULL, PRIMARY KEY (kind, key)
    );
    CREATE TABLE vectors (key {bytes} PRIMARY KEY, vector {bytes} NOT NULL);
    CREATE TABLE audit (
        number {serial}, time DOUBLE PRECISION NOT NULL, principal TEXT NOT NULL, event TEXT NOT NULL,
        details TEXT NOT NULL
    )
    """,
    # IF NOT EXISTS, because restoring a backup of format 1 leaves these tables behind.
    """
    ALTER TABLE changes ADD COLUMN extra_details TEXT NOT NULL DEFAULT '{{}}';
    CREATE TABLE IF NOT EXISTS copied_stores (
        number {serial}, location TEXT NOT NULL UNIQUE, revision BIGINT NOT NULL, upkeep DOUBLE PRECISION NOT NULL,
        exclusions TEXT NOT NULL, last_change BIGINT NOT NULL
    );
    CREATE TABLE IF NOT EXISTS copies (
        store BIGINT NOT NULL, path {path} NOT NULL, stamp TEXT NOT NULL, version TEXT NOT NULL,
        attributes TEXT NOT NULL, data {bytes} NOT NULL, PRIMARY KEY (store, path)
    );
    CREATE INDEX IF NOT EXISTS copies_with_stamps ON copies (store, path, stamp)
    """,
]


def migrate(database: Database) -> None:
    with database.lock("migrate"), database.transaction():
        database.run("CREATE TABLE IF NOT EXISTS format (version INTEGER NOT NULL)")
        [(version,)] = database.run("SELECT coalesce(max(version), 0) FROM format")
        if version > len(MIGRATIONS):
            raise ConfigError(f"The state has format {version}, from a newer pkb. Upgrade pkb to open it.")
        for number, migration in enumerate(MIGRATIONS[version:], start=version + 1):
            for statement in migration.format(**database.column_types).split(";"):
                database.run(statement)
            database.run("INSERT INTO format VALUES (?)", [number])
