site_name: piquet-env
site_description: Piquet as a reinforcement-learning environment and benchmark
strict: true
use_directory_urls: false
theme:
  name: material
  font: false
  palette: { primary: teal }
  features: [navigation.sections, content.code.copy]
hooks: [docs/hooks.py]
exclude_docs: hooks.py
validation: { omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn }
markdown_extensions: [pymdownx.highlight, pymdownx.superfences, { toc: { permalink: true, toc_depth: 3 } }]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, train]
          options:
            filters: ["!^_"]
            preload_modules: [piquet_env]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
            docstring_section_style: list
            docstring_options: { returns_named_value: false, returns_multiple_items: false }
nav:
  - Home: index.md
  - quick-start.md
  - The game: [tutorial.md, rules.md, variants.md, glossary.md]
  - Using it: [environment.md, agents.md, training.md, comparing.md, exploitability.md, benchmark.md, records.md, playing.md]
  - Bring your own: [own-network.md, own-algorithm.md, own-search.md, language-models.md]
  - Details: [model-card.md, baselines.md, methods.md, performance.md, architecture.md, CHANGELOG.md, CONTRIBUTING.md]
  - Reference:
      - reference/index.md
      - reference/environment.md
      - reference/agents.md
      - reference/evaluation.md
      - reference/training.md
