"""Read and write users' table files.

Every format becomes packed rows of text (`cells`): all of a file's in a `FileTable`, or a stream's
a `Chunk` at a time. `profiles` infers how to read each column, `choice` decides which ones a
detector sees, `features` turns them into arrays and `writing` puts the cells back into a file.
Bad input raises ValueError with a message meant for users.
"""
