"""What the autopilot's commands and jobs share."""
