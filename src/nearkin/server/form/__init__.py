"""What the page asks of the server. Cells go in as they were typed, and words come out.

Reading and wording stay here, so that the page has no second reader or second number format.

routes    the routes under /form
fields    the form: which columns it asks for, and what is known of each
readings  one typed cell, read on its own
filling   cells from a stored row, or from a pasted line
answers   a prediction, and its neighbours as a table
edits     an example added, corrected or removed
uploads   a file, handed back with predictions
phrases   values and messages for a person who has no command line
"""
