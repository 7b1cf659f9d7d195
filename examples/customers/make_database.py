"""Creates customers.db, with sample rows, beside this file."""

import sqlite3
from contextlib import closing
from pathlib import Path

with closing(sqlite3.connect(Path(__file__).with_name("customers.db"))) as connection:
    connection.executescript("""
        drop table if exists customers;
        create table customers (id integer primary key, name text not null, plan text not null);
        insert into customers values (1, 'Example Ltd', 'team'), (2, 'Sample GmbH', 'free');
    """)
