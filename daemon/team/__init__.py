"""Exchanges shared projects with other machines through NATS JetStream.

Out: `selection` → `outgoing` → `sending`. In: `receiving` → `admission` → `incoming`. A `link` runs both for a project.
`service` imports it, and with it nats-py, only once a team is joined.
"""
