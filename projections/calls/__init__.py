"""What a call does and how it ended. The brief, mining, `locate`, workflows and the trajectory share this."""
