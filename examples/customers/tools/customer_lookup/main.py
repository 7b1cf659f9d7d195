import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any


def run(input: dict[str, Any]) -> dict[str, Any]:
    database = Path(os.environ["PROTOAGENT_READ"])  # The one path that config.toml grants.
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        query = "select id, name, plan from customers where id = ?"
        row = connection.execute(query, [input["id"]]).fetchone()
    if row is None:
        raise LookupError(f"no customer has the id {input['id']}")
    return dict(row)
