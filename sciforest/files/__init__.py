"""Read and write table files through DuckDB.

`sources.open_table` stages a file's cells as they are, `choice` decides which columns a detector
sees, `features` turns them into arrays and `writing` puts the cells back into a file.
Bad input raises ValueError with a message meant for users.
"""
