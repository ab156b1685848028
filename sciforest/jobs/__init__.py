"""What the commands do, as plain functions: `score`, `fit`, `stream` and `compare`.

Each lies in the module of its name, passes its remarks to a callback `say`, and returns its results
as data. Bad input raises ValueError with a message meant for users.
"""
