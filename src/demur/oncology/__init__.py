"""The rules of cancer coding: registry fields, the spellings of codes, and the hierarchy."""
