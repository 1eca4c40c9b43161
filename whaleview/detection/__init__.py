"""Run models over audio: score clips, and scan recordings for calls."""
