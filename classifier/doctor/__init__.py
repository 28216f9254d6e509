"""Finds out from the files why a binary would not load. Nothing that it inspects is loaded.

`examine` is the front door. For what is installed, `installed` runs these steps in order:

1. `installation` reads the interpreter's folders and metadata, and finds each target's files.
2. `imports` simulates what Python opens, on the model of each system's loader in `loader`.
3. `checks` decide what fails, and `causes` say why.

`planning` then asks the classifier for one plan, and `repair` carries it out.

`gate` holds a download against what it declares, and needs no installation.
"""
