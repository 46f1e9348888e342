# The hooks use the tools in .venv, so they are the versions that `make check` runs.
repos:
  - repo: local
    hooks:
      - id: check
        name: make check
        entry: make check
        language: system
        types: [python]
        pass_filenames: false
