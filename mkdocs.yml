site_name: nearkin
site_description: Exact k-nearest-neighbour learning on tables and text
strict: true
# So that the site also opens from the disk.
use_directory_urls: false
hooks: [docs/hooks.py]
exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            # tests/test_docstrings.py checks the parameters, those behind `**options` included.
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorials:
      - A table: tables.md
      - Who will leave?: churn.md
      - What is it worth?: prices.md
      - Routing messages: text.md
      - Which do they stock?: catalogue.md
  - Models:
      - Commands: commands.md
      - Reading: reading.md
      - Training: training.md
      - Learned distances: distances.md
      - Decisions: decisions.md
      - Evidence: evidence.md
      - The report: report.md
      - Correcting a model: editing.md
      - Serving: serving.md
  - Without a target:
      - Similar rows: similar.md
      - Outliers: outliers.md
      - Filling gaps: impute.md
      - Matching and duplicates: matching.md
  - Arrays:
      - scikit-learn: scikit-learn.md
      - Search: search.md
      - PyTorch and clusters: scaling.md
  - Reference:
      - Python API: api.md
      - Glossary: glossary.md
      - Accuracy: accuracy.md
      - Speed: speed.md
      - The model file: model-file.md
  - Development:
      - Architecture: architecture.md
      - Contributing: contributing.md
