"""Files, JSON and DataFrames to typed columns, and back. Nothing here knows about the web or the database.

Every row and cell of the input ends up in the table, or is accounted for in `read_as` and the warnings. A guess rests
on a whole column or file. Where two readings are plausible and would cluster differently, the input is refused, with
both readings and the option that chooses. `reading.py` has the steps.
"""
