"""Knowing objects without running their code: kinds, parts, weights and fingerprints."""
