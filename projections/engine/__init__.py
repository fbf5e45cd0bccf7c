"""Keeps the views current. It alone deals with order, corrections, forks and checkpoints, so that folds need not."""
