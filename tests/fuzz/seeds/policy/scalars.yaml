---
root: {image: "python:3.12-slim"} # A comment.
env:
  ? A
  : |
    two
    lines
  B: "\t\u2028\U0001F600\"\\ é"
  'null': 'it''s'
  C: >-
    folded
...
