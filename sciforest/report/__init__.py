"""The page that `sciforest score --report` writes.

`contrasts` measures how rows differ from normal ones, `groups` gathers the rows that differ in the
same way, and `page` and `charts` turn the findings into HTML.
"""
