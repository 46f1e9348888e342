"""`train` prepares the data, and has `scoring` call `fitting.fit` on each fold and on all rows.

A fit runs any column `selection`, and then a `view_search` among the plain distance and the learned
`candidates`, for columns and for text. `summarising` and `cautions` say what was found.
"""
