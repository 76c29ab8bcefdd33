"""The database: its schema, its transactions, and the statements that more than one caller needs."""
