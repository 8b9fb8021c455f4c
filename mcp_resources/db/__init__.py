"""The change log, uploads, bulk writes, and every branch on the database's vendor."""
