"""What an agent needs to go on after a compaction, or in place of another agent."""
