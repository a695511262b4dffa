"""Joins the stages: exchanges go in, batches come out."""
