description: A plain venv whose requirements.txt carries the team's own header
outputs: [requirements]
kind: venv
python: 3.12
pip:
  packages: [tabulate]
smoke:
  - import: [tabulate]
