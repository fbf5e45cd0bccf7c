"""Exchanges shared projects with other machines through NATS JetStream. Only `stream.py` imports its client."""
