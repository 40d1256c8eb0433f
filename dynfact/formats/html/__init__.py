"""HTML, and the inline markup that Markdown shares with it."""
