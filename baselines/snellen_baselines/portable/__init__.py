"""Everything that a trained model needs in order to answer.

`package` copies this folder into each submission, so training and the submission run the same
code. Imports within it are therefore relative, and the evaluator is imported for types alone.
"""
