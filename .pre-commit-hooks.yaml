- id: envgen-lock-check
  name: envgen locks are up to date
  entry: envgen lock --check
  args: [--all]
  language: python
  pass_filenames: false
  always_run: true
- id: envgen-render-check
  name: envgen output folders are up to date
  entry: envgen render --check
  args: [--all]
  language: python
  pass_filenames: false
  always_run: true
