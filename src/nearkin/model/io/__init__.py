"""The model file, and the pickles that hold the same thing.

`schema` says what is stored under which key, `tensors` how arrays and columns are, and `migrations`
brings an older format up to date. `file` is the one way to save and load, and both check
`soundness`. `merging` keeps the edits of two writers.
"""
