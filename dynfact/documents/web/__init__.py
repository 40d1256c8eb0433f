"""The parts of the HTML and Markdown readers. Markdown may hold HTML, so the two share much."""
